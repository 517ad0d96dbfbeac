"""Workers that ask each other: each column is loaded once, and the model stays the same."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from hec.model_file import model_bytes
from hec_miners.c45 import pruning, recipe
from hec_miners.c45.conditions import ROOT, Step
from hec_miners.c45.sample import Sample
from hec_miners.c45.settings import C45Settings
from hec_miners.dataset import UnansweredError
from hec_miners.table import Column
from hec_miners.threads import LocalData
from tests.c45.fickle import FickleCluster
from tests.c45.support import fit, numeric_table
from tests.support import random_table, ranked_column


@pytest.fixture
def _small_subtrees(monkeypatch):
    monkeypatch.setattr(recipe, "subtree_cases", lambda rows: max(rows // 40, 1))


@pytest.mark.usefixtures("_small_subtrees")
@pytest.mark.parametrize("gaps", [0, 0.05])
def test_random_tables_and_clusters_give_the_bytes_of_one_thread(gaps):
    kinds = Counter()
    for seed in range(60):
        rng = np.random.default_rng(seed)
        classes, noise = int(rng.choice([2, 3, 11])), rng.choice([0.05, 1, 3])
        table = random_table(seed, int(rng.choice([300, 1500])), 5, classes, gaps, noise)
        if seed % 10 == 1:
            table = table.without(np.arange(table.rows) % 3 == 0)
        elif seed % 10 == 2:
            table = replace(table, weights=rng.choice([1, 1, 1, 0.3], table.rows))
        settings = {
            "unpruned": seed % 9 == 0,
            "confidence": float(rng.choice([0.25, 0.5, 0.01])),
            "max_depth": 4 if seed % 7 == 0 else None,
            "class_weight": "balanced" if seed % 10 == 3 else None,
        }
        cluster = FickleCluster(
            int(rng.integers(2, 12)), True, rng.choice([0, 0.1]), seed, rng.choice([None, 3000])
        )
        expected = model_bytes(fit(table, **settings))
        assert model_bytes(cluster.fit(table, **settings)) == expected, seed
        kinds += cluster.kinds
    assert min(kinds[kind] for kind in ("c45.marks", "c45.prune_branches", "alone")) > 20
    assert gaps or kinds["c45.trials"] > 100


@pytest.mark.usefixtures("_small_subtrees")
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_the_bytes_do_not_depend_on_whether_columns_are_ranked_or_raw(gaps):
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(4, 40_000)).round(2)
    labels = columns.sum(axis=0) > rng.normal(size=40_000)
    columns[rng.random(columns.shape) < gaps] = np.nan
    ranked, raw = (numeric_table(columns, labels, form) for form in (ranked_column, Column))
    assert model_bytes(fit(ranked, unpruned=True)) == model_bytes(fit(raw, unpruned=True))


@pytest.mark.usefixtures("_small_subtrees")
def test_trials_doubt_the_nodes_that_pruning_changes_and_few_others(monkeypatch):
    find_doubts, doubted = pruning.find_doubts, []

    def record(*arguments):
        nodes = yield from find_doubts(*arguments)
        doubted.extend((node, node.subtree().tree) for node in nodes)
        return nodes

    monkeypatch.setattr(pruning, "find_doubts", record)
    for seed in range(30):
        FickleCluster(4, linked=True).fit(random_table(seed, 1500, gaps=0, noise=2))
    changed = [len(node.returned.tree) < len(before) for node, before in doubted]
    assert len(changed) > 20
    assert np.mean(changed) > 0.7


@pytest.mark.parametrize("form", [Column, ranked_column])
def test_each_column_is_loaded_by_one_worker(form):
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(8, 60_000)).round(2)
    table = numeric_table(columns, columns[:5].sum(axis=0) > rng.normal(size=60_000), form)
    cluster = FickleCluster(4, linked=True)
    assert model_bytes(cluster.fit(table)) == model_bytes(fit(table))
    copies = Counter(name for names in cluster.loaded.values() for name in names)
    assert [copies[f"cells/{a}"] for a in range(8)] == [1] * 8


def test_no_task_needs_more_memory_than_the_workers_have():
    table = random_table(2, rows=150_000, attributes=12, gaps=0, noise=1)
    layout, expected, linked = table.dataset().layout, model_bytes(fit(table)), []
    for memory in 9_000_000, 12_000_000, 40_000_000:
        cluster = FickleCluster(3, linked=True, memory=memory)
        assert model_bytes(cluster.fit(table)) == expected
        assert max(task.memory(layout) for task in cluster.tasks) <= memory
        linked.append(cluster.kinds["c45.rows"] > 0)
    assert linked == [False, True, True]


def test_a_small_cache_drops_lists_and_excerpts_before_what_others_ask_for():
    columns = np.random.default_rng(0).normal(size=(9, 60_000))
    table = numeric_table(columns[:8], columns[:5].sum(axis=0) > columns[8])
    cluster = FickleCluster(2, linked=True, cache_limit=1_500_000)
    assert model_bytes(cluster.fit(table)) == model_bytes(fit(table))
    assert cluster.kinds["alone"] == 0


@pytest.mark.parametrize("marks", [[1, 1, 1], [0, 1 << 40]])
def test_marks_that_do_not_fit_the_cases_never_reach_a_kernel(marks):
    table = numeric_table(np.arange(200).reshape(2, 100), np.arange(100) % 2)
    facts = recipe.Recipe(C45Settings(), np.zeros(2, bool), np.empty(0), 10, 10, 100, True)
    sample = Sample(LocalData(table.dataset()), replace(facts, gaps=np.zeros(2, bool)), [0])
    test = ROOT.child(Step(1, 150.0, 0))
    sample.borrow(test, np.array(marks, np.uint64))
    with pytest.raises(UnansweredError, match="marks"):
        sample.siblings(test)
