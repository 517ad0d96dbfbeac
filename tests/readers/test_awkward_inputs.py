"""Small files that other tools misread, each with its right result."""

import csv
import re

import pytest

from hec.model_file import load_model
from hec_readers import read_table
from tests.readers.helpers import INPUTS, contents, csv_rows, predictions, run, write

PERFECT = "Training accuracy: 100.0%"


def train(name):
    return run("train", INPUTS / name, "-o", "m.json"), load_model("m.json")


def predict(name, *options, **how):
    return run("predict", "m.json", INPUTS / name, *options, **how)


def used(model):
    return [model.schema.attributes[j].name for j in model.used_attributes()]


def only_threshold(model):
    [threshold] = re.findall(r"<= (\S+):", model.text())
    assert model.size()["leaves"] == 2
    return float(threshold)


def labels(name):
    with (INPUTS / name).open(encoding="utf-8", newline="") as file:
        return [row[-1] for row in csv.reader(file)][1:]


def test_labels_stay_as_typed():
    result, model = train("01_labels_as_typed.csv")
    assert "80 rows" in result.stdout and PERFECT in result.stdout
    assert len(model.schema.classes) == 8
    lines = predict("01_labels_as_typed.csv").stdout.splitlines()
    assert lines == ["prediction", *labels("01_labels_as_typed.csv")]


def test_unseen_and_empty_categories_are_missing():
    train("03_unseen_train.csv")
    result = predict("03_unseen_predict.csv", "--proba")
    assert predictions(result) == ["yes", "no", "no", "no"]
    assert [float(row["p_no"]) for row in csv_rows(result)[1:3]] == pytest.approx([5 / 6] * 2)
    assert "'borough' has 1 unseen value ('harbour') in 1 row" in result.stderr


def test_columns_are_matched_by_name():
    assert PERFECT in train("04_columns_train.csv")[0].stdout
    assert predictions(predict("04_columns_reordered.csv")) == ["yes", "no", "yes", "no"]
    lacking = predict("04_columns_lacking.csv", fails=True)
    assert "no column 'speed'" in lacking.stderr and not lacking.stdout


def test_a_single_class_gives_one_leaf():
    result, model = train("05_single_class.csv")
    assert model.size()["leaves"] == 1 and "only one class" in result.stderr
    rows = csv_rows(predict("05_single_class.csv", "--proba"))
    assert rows == [{"prediction": "open", "p_open": "1"}] * 20


def test_identifiers_are_set_aside():
    result, model = train("06_id_columns_train.csv")
    assert used(model) == ["complaint"] and PERFECT in result.stdout
    assert re.search("set aside +row_id, ticket", result.stdout)
    assert result.stderr.count("looks like an identifier") == 2
    assert predictions(predict("06_id_columns_predict.csv")) == ["roads", "police"]


@pytest.mark.parametrize("rows", [2400, 2400 * 300])
def test_late_text_makes_categories(rows):
    numbers = "1,tram\n2,bus\n3,tram\n4,bus\n" * (rows // 4)
    result = run("train", write("route,mode\n" + numbers + "4X,ferry\n" * 10), "-o", "m.json")
    assert f"{rows + 10:,} rows" in result.stdout and PERFECT in result.stdout
    assert "route (5 values)" in result.stdout
    assert "'route'" in result.stderr and "'4X'" in result.stderr
    assert predictions(run("predict", "m.json", "-", stdin="route\n4X\n2\n")) == ["ferry", "bus"]


def test_tiny_numbers_keep_their_scale():
    result, model = train("08_tiny_scale.csv")
    assert PERFECT in result.stdout and 2e-11 <= only_threshold(model) < 2.1e-11


def test_huge_integers_keep_their_precision():
    result, model = train("09_huge_integers.csv")
    assert PERFECT in result.stdout and only_threshold(model) == 1700000000019


def test_special_names():
    result, model = train("11_special_names.csv")
    assert "60 rows" in result.stdout and PERFECT in result.stdout
    assert used(model) == ["age-years", 'stop: name, "full"']
    assert len(model.schema.classes) == 6
    assert predictions(predict("11_special_names.csv")) == labels("11_special_names.csv")


def test_missing_values():
    result, model = train("12_missing_values.csv")
    assert "43 rows" in result.stdout and re.search(r"numeric +depth \(3 missing\)", result.stdout)
    assert "skipped 2 rows" in result.stderr and 20 <= only_threshold(model) < 21
    assert (
        predictions(predict("12_missing_values.csv"))[:40] == labels("12_missing_values.csv")[:40]
    )


def test_weka_style_arff():
    columns = contents(read_table(INPUTS / "15_weka_style.arff"))
    rows = list(zip(*(cells for _, cells in columns.values()), strict=True))
    assert len(rows) == 20 and [row[3] for row in rows].count("calm") == 8
    assert rows[2][:2] == ("king's way", None)
    assert rows[3] == ("main road", "8", "no", "calm")
    assert rows[4][1] == "0"
    assert PERFECT in train("15_weka_style.arff")[0].stdout


def test_keel_style_dat():
    result, model = train("16_keel_style.dat")
    assert "20 rows to predict Class" in result.stdout and "Wait (1 missing)" in result.stdout
    assert used(model) == ["Riders"] and 200 <= only_threshold(model) < 220
    assert PERFECT in result.stdout
