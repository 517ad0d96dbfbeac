"""Several algorithms on several tables, judged as in the literature: by ranks and by tests.

`study` cross-validates each pair and can resume from a `checkpoint`, `statistics` ranks and tests
the results, and `report` and `diagram` present them.
"""
