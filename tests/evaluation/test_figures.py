"""Folds and figures, against scikit-learn's metrics on models that are trained apart."""

import threading
import time

import numpy as np
import pytest
from sklearn import metrics

from hec import C45Classifier, CBAClassifier, HecError
from hec.evaluation.complexity import complexity
from hec.evaluation.figures import figures
from hec.evaluation.folds import Design, Folds, fold_notices
from hec.evaluation.ranking import Ranking
from hec.training import train
from hec_miners.registry import CLASSIFIERS
from hec_miners.seam import Progress
from hec_miners.table import Column, Table
from hec_miners.threads import Threads
from hec_readers import Reading, memory_table
from tests.support import random_table


def trials_of(reading, design, algorithm="c45", executor=None):
    folds, done = Folds(reading, design), {}
    settings = CLASSIFIERS[algorithm].settings()
    folds.run(range(len(folds)), algorithm, settings, executor or Threads(2), done.__setitem__)
    return [done[number] for number in sorted(done)]


@pytest.mark.parametrize("algorithm", CLASSIFIERS)
def test_figures_match_models_that_never_saw_the_held_out_rows(algorithm):
    table, design = random_table(3, rows=300), Design(folds=4, repeats=2, seed=5)
    reading = Reading(table)
    folds, true, said, wins, pairs = Folds(reading, design), [], [], np.zeros(3), np.zeros(3)
    for number in range(len(folds)):
        out = folds.held_out(number)
        columns = tuple(Column(column.cells[~out], column.levels) for column in table.columns)
        # Weights of 1 keep thresholds off the levels that only the dropped rows had.
        part = Table(table.schema, columns, table.labels[~out], np.ones((~out).sum()))
        settings = CLASSIFIERS[algorithm].settings()
        model = train(Reading(part), algorithm, settings, Threads(1)).result
        matrix, labels = table.matrix(np.flatnonzero(out)), table.labels[out]
        true += labels.tolist()
        said += model.predict(matrix).tolist()
        for c, column in enumerate(model.probabilities(matrix).round(12).T):
            count = (labels == c).sum() * (labels != c).sum()
            pairs[c] += count
            wins[c] += count * metrics.roc_auc_score(labels == c, column)

    scores = [trial.score for trial in trials_of(reading, design, algorithm)]
    result = figures(table.schema.classes, scores, design.repeats)
    assert result.rows == np.sum(table.labels < 3) < 300
    assert result.confusion == metrics.confusion_matrix(true, said).tolist()
    assert result.accuracy == pytest.approx(metrics.accuracy_score(true, said))
    assert result.kappa == pytest.approx(metrics.cohen_kappa_score(true, said))
    assert result.baseline == pytest.approx(np.bincount(true).max() / len(true))
    precision, recall, *_ = metrics.precision_recall_fscore_support(true, said, zero_division=0)
    assert [c.precision or 0 for c in result.classes] == pytest.approx(precision)
    assert [c.recall for c in result.classes] == pytest.approx(recall)
    assert [c.auc for c in result.classes] == pytest.approx(wins / pairs)


@pytest.mark.parametrize("seed", range(10))
def test_ranking_counts_pairs_across_batches(seed):
    rng = np.random.default_rng(seed)
    probabilities, labels = rng.integers(0, 4, (60, 4)) / 3, rng.integers(0, 5, 60)
    probabilities[:, seed % 4] *= seed % 2
    ranking = Ranking()
    for part in (slice(0, 1), slice(1, 25), slice(25, 60)):
        ranking.add(probabilities[part], labels[part])
    expected = [
        sum((a > b) + (a == b) / 2 for a in column[labels == c] for b in column[labels != c])
        for c, column in enumerate(probabilities.T)
    ]
    assert ranking.wins(np.bincount(labels, minlength=5))[:4].tolist() == expected


def test_folds_are_stratified_seeded_and_skip_rows_with_no_class():
    reading = Reading(random_table(1, rows=203))
    labels = reading.table.labels

    def masks(**design):
        folds = Folds(reading, Design(**design))
        return np.array([folds.held_out(number) for number in range(len(folds))])

    first, second = masks(repeats=2).reshape(2, 10, -1)
    assert np.array_equal(first.sum(axis=0), labels < 3)
    assert np.ptp(first.sum(axis=1)) <= 1
    assert all(np.ptp(first[:, labels == c].sum(axis=1)) <= 1 for c in range(3))
    assert np.array_equal(first, masks())
    assert not np.array_equal(first, second)
    assert not np.array_equal(first, masks(seed=1))
    unshuffled = masks(seed=None).argmax(axis=0)[labels == 1]
    assert np.array_equal(unshuffled, np.arange(len(unshuffled)) % 10)


def test_columns_are_set_aside_inside_each_fold():
    """A code that recurs once is a different value in every row only if one twin is held out."""
    codes = [f"k{i}" for i in range(39)] + ["k0"]
    reading = memory_table({"code": codes, "x": np.arange(40) % 4}, np.arange(40) % 2)
    notices = fold_notices(trials_of(reading, Design(seed=None), "cba"))
    assert any(n.startswith("in 2 of 10 folds") and "every row" in n for n in notices)


def test_leaving_one_out_has_no_auc_and_more_folds_are_refused():
    reading = memory_table(np.arange(12.0)[:, None] / 7, np.arange(12) > 5)
    result = figures(("a", "b"), [trial.score for trial in trials_of(reading, Design(12))])
    assert (result.rows, result.auc) == (12, None)
    with pytest.raises(HecError, match="`folds=12` or fewer"):
        Folds(reading, Design(13))


def test_a_failed_fold_stops_those_beside_it():
    calls, beside, stopped = iter(range(10)), threading.Event(), threading.Event()

    class Failing:
        def run(self, algorithm, settings, dataset, report):
            if next(calls) == 0:
                beside.wait(60)
                raise HecError("no room")
            beside.set()
            try:
                for _ in range(6000):
                    report(Progress("growing"))
                    time.sleep(0.01)
            except Exception:
                stopped.set()
                raise

    with pytest.raises(HecError, match="no room"):
        trials_of(Reading(random_table(0)), Design(), executor=Failing())
    assert stopped.wait(60)


def test_complexity_is_rules_times_their_attributes():
    X = np.array([[a, b] for a in (0.5, 1.5, 2.5) for b in (0.5, 1.5)] * 20)
    y = np.where(X[:, 0] == 1.5, X[:, 1] > 1, X[:, 0] + 1.5)
    # Two leaves test x0 alone, and two test x0 twice and then x1.
    assert complexity(C45Classifier().fit(X, y).model_) == 4 * (1 + 1 + 2 + 2)
    model = CBAClassifier().fit(X, y).model_
    lengths = [line.count(" and ") + 1 for line in model.text().splitlines()[:-1]]
    assert complexity(model) == len(lengths) * sum(lengths) > 0
