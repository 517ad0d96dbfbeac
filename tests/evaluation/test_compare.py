"""`hec compare`."""

import csv
import json
from pathlib import Path

import pytest

from hec.comparison import study
from hec.evaluation import folds
from tests.evaluation.conftest import run, strict_json, write_table

PAIR = "-a", "c45", "-a", "cba", "--folds", 3


@pytest.fixture
def tables(tmp_path):
    return [write_table(tmp_path / f"t{seed}.csv", seed).name for seed in range(5)]


@pytest.fixture
def fits(monkeypatch):
    """The algorithms trained so far. The fit that finds `limit` of them is interrupted."""

    class Fits(list):
        limit = None

    done, train = Fits(), folds.train

    def counting(reading, algorithm, *rest):
        if len(done) == done.limit:
            raise KeyboardInterrupt
        done.append(algorithm)
        return train(reading, algorithm, *rest)

    monkeypatch.setattr(folds, "train", counting)
    return done


def untimed(result):
    return [row | {"seconds": 0} for row in result["results"]]


def test_a_study_agrees_with_evaluate_in_every_format(tables):
    options = *tables, *PAIR, "-a", "cpar", "--repeats", 2, "--checkpoint", "kept"
    result = strict_json("compare", *options, "--plot", "cd.svg")
    alone = strict_json("evaluate", tables[1], "-a", "cba", "--folds", 3, "--repeats", 2)
    row = result["results"][4]
    assert (row["table"], row["algorithm"]) == ("t1", "cba")
    assert all(row[key] == alone[key] for key in ("accuracy", "kappa", "complexity", "auc"))
    accuracy = result["measures"]["accuracy"]
    assert sum(accuracy["ranks"].values()) == pytest.approx(6)
    assert len(accuracy["holland"]) == 2
    assert f"cba ({accuracy['ranks']['cba']:.2f})" in Path("cd.svg").read_text()
    rows = list(csv.DictReader(run("compare", *options, "--csv").stdout.splitlines()))
    assert rows == [{key: str(value) for key, value in r.items()} for r in result["results"]]
    text = run("compare", *options, "--pair", "cba", "cpar").stdout
    assert text.count("Friedman") == text.count("Wilcoxon, cba against cpar") == 4


def test_too_few_tables_and_a_cluster(tables):
    assert "Too few tables for a statistical test: 2" in run("compare", *tables[:2], *PAIR).stdout
    options = "compare", *tables[:2], "-a", "cba", "-a", "cpar", "--folds", 3
    assert untimed(strict_json(*options)) == untimed(strict_json(*options, "--workers", 1))


def test_an_interrupted_study_resumes_by_itself(tables, fits, tmp_path):
    options = "compare", *tables[:2], *PAIR, "--threads", 1
    expected = strict_json(*options)
    fits.clear()
    fits.limit = 6
    run(*options, fails=True)
    fits.limit = None
    assert untimed(strict_json(*options)) == untimed(expected)
    assert len(fits) == 12
    assert not list((tmp_path / "cache").rglob("*.jsonl"))


def test_nothing_stale_is_reused(tables, fits, monkeypatch):
    def trained(*more):
        fits.clear()
        run("compare", tables[0], *PAIR, "--checkpoint", "kept", *more)
        return sorted(fits)

    both = ["c45"] * 3 + ["cba"] * 3
    assert trained() == both
    assert trained() == []
    assert trained("--min-cases", 5) == both[:3]
    assert trained("--seed", 1) == trained("--ignore", "x") == trained("--repeats", 2) == both
    table = Path(tables[0])
    table.write_text(table.read_text().replace(",yes", ",no", 1))
    assert trained() == both
    Path("kept").write_bytes(Path("kept").read_bytes()[:-20])
    assert trained() == ["cba"]
    assert trained() == []
    monkeypatch.setattr(study, "program_digest", lambda: "edited")
    assert trained() == both


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-a c45 -a c45", "two algorithms or more"),
        ("-a c45 -a cba --pair c45 cpar", "--pair must name"),
        ("t0.csv", "given twice"),
        ("absent.csv", "absent.csv"),
        ("--folds 500", "t0.csv: 500 folds"),
        ("--checkpoint t1.csv", "End the name in .jsonl"),
        ("--checkpoint later", "format version 2"),
        ("--checkpoint x -o x", "a file of their own"),
        ("--plot cd.png", "ends in .svg"),
        ("--json --csv", "one of --json and --csv"),
    ],
)
def test_mistakes_are_named_and_lose_nothing(tables, arguments, message):
    Path("later").write_text(json.dumps({"format": "hec-study", "version": 2}))
    before = Path("t1.csv").read_text()
    assert message in run("compare", "t0.csv", *arguments.split(), fails=True).stderr
    assert Path("t1.csv").read_text() == before
