import numpy as np
import pyarrow as pa
import pytest

import hec
from tests.engines.support import MARKS, loans

pytestmark = MARKS


def baskets():
    random = np.random.default_rng(1)
    return [[f"item {i}" for i in random.zipf(1.6, n) % 30] for n in random.integers(0, 7, 2000)]


def long_table():
    pairs = [(f"r{number}", item) for number, items in enumerate(baskets()) for item in items]
    order = np.random.default_rng(2).permutation(len(pairs))
    ids, items = zip(*(pairs[i] for i in order), strict=True)
    return pa.table({"receipt": [" " * (i % 2) + id_ for i, id_ in enumerate(ids)], "item": items})


SHAPES = {
    "lists": lambda: pa.table({"items": baskets()}),
    "long": long_table,
    "table": lambda: loans().drop_columns(["name", "branch"]),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_rules_are_those_of_a_local_run(lab, shape, statuses):
    table, options = SHAPES[shape](), {"min_support": 0.03, "min_confidence": 0.3}
    rules = hec.association_rules(lab.frame(table, 5), **options)
    assert len(rules) > 10
    assert rules.to_pylist() == hec.association_rules(table, **options).to_pylist()
    assert statuses[0]["bytes_received"] == 0


def test_a_basket_may_be_the_cells_of_a_row(on_dask):
    table = pa.table({"first": ["a", "b", "a", None] * 5, "second": ["b", None, "c", "a"] * 5})
    found = hec.frequent_itemsets(on_dask.frame(table, 3), format="baskets")
    assert found.to_pylist() == hec.frequent_itemsets(table, format="baskets").to_pylist()
