"""Model files of released versions. Those in version1/ were written by release 0.2.0."""

import csv
import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import hec
from hec.cli.main import main
from hec.exports import export
from hec.model_file import load_model, model_bytes, save_model
from hec_miners.errors import HecError

VERSION_1 = Path(__file__).parent / "version1"
MODELS = ["c45", "c45-balanced", "id3", "oner", "cba", "cba2", "cpar", "cmar"]


def predictions(text):
    _, *rows = csv.reader(text.splitlines())
    return [row[0] for row in rows], [float(cell) for row in rows for cell in row[1:]]


@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_predicts_as_it_did(name):
    model = VERSION_1 / "models" / f"{name}.json"
    done = CliRunner().invoke(
        main, ["predict", str(model), str(VERSION_1 / "orders.csv"), "--proba"]
    )
    assert done.exit_code == 0, done.output
    stored = (VERSION_1 / "predictions" / f"{name}.csv").read_text("utf-8")
    classes, probabilities = predictions(done.stdout)
    assert classes == predictions(stored)[0]
    assert probabilities == pytest.approx(predictions(stored)[1], abs=1e-12)


@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_reads_as_it_did_and_can_be_saved_again(name, tmp_path):
    model = load_model(VERSION_1 / "models" / f"{name}.json")
    assert model.text() == (VERSION_1 / "models" / f"{name}.txt").read_text("utf-8")
    for form in ("rules", "html", "sql"):
        assert "late" in export(model, form)
    save_model(model, tmp_path / "again.json")
    assert model_bytes(load_model(tmp_path / "again.json")) == model_bytes(model)


@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_loads_as_an_estimator(name):
    estimator = hec.load(VERSION_1 / "models" / f"{name}.json")
    assert estimator.classes_.tolist() == ["late", "lost", "on time"]


def test_a_later_version_is_refused(tmp_path):
    fields = json.loads((VERSION_1 / "models" / "c45.json").read_bytes())
    (tmp_path / "m.json").write_text(json.dumps(fields | {"version": 99}))
    with pytest.raises(HecError, match=r"version 99.*Upgrade"):
        load_model(tmp_path / "m.json")
