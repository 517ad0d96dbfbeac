"""RIPPER's rules have ranges over several intervals, and counts of their first matches."""

import csv

import pytest

from hec.exports import export
from tests.exports import engines
from tests.exports.support import awkward_model, probes
from tests.exports.test_sql import assert_agrees


@pytest.fixture(scope="module")
def model():
    return awkward_model("ripper", seed=3)


def test_sql_agrees_with_predict(model):
    with engines.engine("sqlite") as engine:
        assert_agrees(engine, model, probes(model, 300))


def test_the_other_formats_hold_every_rule(model):
    *rows, _ = csv.DictReader(export(model, "rules").splitlines(keepends=True))
    assert [int(row["rows"]) for row in rows] == [rule.matched for rule in model.rules] != []
    assert export(model, "pmml").count("<SimpleRule ") >= len(model.rules)
    assert "The first rule that matches a row decides." in export(model, "html")
