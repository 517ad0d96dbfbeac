"""Decision trees, whichever algorithm grows them.

A *node* has a *split*, which sends each row down one of its *branches*. A *leaf* has none.

    split.py    the kinds of split: where each sends a row, and the condition of each branch
    tree.py     a tree as flat arrays
    two_way.py  a tree that sends every row one way; gap_conditions.py has its conditions
    model.py    a tree as a classifier
    paths.py    the conditions on the way to a node
    contributions.py    what each column adds to a row's probabilities
    text.py     a tree in words
    growing/    growing a tree level by level on many workers: all but the scoring of splits
    kernels/    the compiled loops over rows
"""
