"""How well a classifier does on rows that it did not learn from.

`scoring` counts what one model gets right on some rows, `folds` trains and scores a model for each
fold, and `figures` turns the scores into accuracy, kappa and the rest.
"""
