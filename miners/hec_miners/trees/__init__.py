"""Decision trees as models, whichever algorithm grew them."""
