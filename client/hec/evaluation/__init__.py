"""How well a classifier does on rows that it did not learn from.

A job of `hec_jobs` gives the scores. `figures` turns them into accuracy, kappa and the rest, and
`result` into what `hec evaluate` writes.
"""
