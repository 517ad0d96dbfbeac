"""CBA2 (Liu, Ma and Wong, 2000): CBA with a minimum support for each class."""
