"""--engine, on the engines that the other tests share and on one that the command starts."""

import json
from contextlib import nullcontext

import pyarrow.csv
import pytest
from click.testing import CliRunner

from hec import HecError, on_workers
from hec.cli.main import main
from tests import support
from tests.engines.conftest import cut
from tests.engines.support import MARKS, loans
from tests.engines.test_mining import baskets, long_table

pytestmark = MARKS


def hec(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def written(folder, table, files=3):
    folder.mkdir()
    for number, part in enumerate(cut(table, files)):
        pyarrow.csv.write_csv(part, folder / f"part-{number}.csv")
    return folder


@pytest.fixture
def engine(lab, monkeypatch):
    monkeypatch.setattr("hec.cli.executor_options.open_engine", lambda *_: nullcontext(lab.engine))
    return "--engine", type(lab.engine).__name__.lower()


@pytest.fixture
def address(dask_lab):
    return "--engine", "dask", "--engine-address", dask_lab.engine._client.scheduler.address


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_train_on_a_folder(lab, engine, form, tmp_path):
    csv = form == "csv"
    folder = written(tmp_path / "csv", loans(), 5) if csv else lab.files(loans(), 5)[0].parent
    train = ["train", folder, "--missing", "west", "-o", tmp_path / "model.json"]
    local, expected = hec(*train), (tmp_path / "model.json").read_bytes()
    (tmp_path / "model.json").unlink()
    spread = hec(*train, *engine)
    assert (tmp_path / "model.json").read_bytes() == expected
    assert spread.stdout == local.stdout

    def notes(result):
        return [line for line in result.stderr.splitlines() if line.startswith("Note")]

    assert notes(spread) == notes(local) != []


@pytest.mark.parametrize("shape", ["lines", "long", "table"])
def test_mine_files(address, shape, tmp_path):
    path = tmp_path / "data"
    if shape == "lines":
        path.write_text("".join(",".join(items) + "\n" for items in baskets()))
    else:
        written(path, long_table() if shape == "long" else loans().select([1, 2, 3, 4, 8]))
    local, spread = (hec("mine", path, "--min-support", 0.03, *more) for more in ((), address))
    assert spread.stdout == local.stdout and local.stdout.count("\n") > 10


def test_evaluate_has_the_engine_host_its_workers(engine, tmp_path):
    evaluate = ["evaluate", written(tmp_path / "csv", loans()), "--folds", 2, "--json"]
    assert json.loads(hec(*evaluate, *engine).stdout) == json.loads(hec(*evaluate).stdout)


def test_faulty_file_is_named(address, tmp_path):
    folder = written(tmp_path / "csv", loans())
    (folder / "part-9.csv").write_text((folder / "part-0.csv").read_text() + "1,2\n")
    assert hec("train", folder, *address).stderr.endswith(hec("train", folder).stderr)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["x.csv", "--engine-address", "local"], "needs --engine"),
        (["x.csv", "--engine", "dask", "--threads", 2], "--threads does not apply"),
        (["-", "--engine", "spark"], "cannot read standard input"),
        (["absent.csv", "--engine", "spark"], "absent.csv"),
    ],
)
def test_mistakes_are_refused_before_an_engine_starts(options, message):
    result = hec("train", *options)
    assert result.exit_code and message in result.stderr


def test_standard_input_is_refused_from_python_too():
    with pytest.raises(HecError, match="cannot read standard input"):
        on_workers("-")


def test_malformed_address_is_refused(tmp_path):
    pytest.importorskip("distributed")
    options = ["--engine", "dask", "--engine-address", "tcp://127.0.0.1::"]
    assert (
        "Give --engine-address" in hec("train", written(tmp_path / "csv", loans()), *options).stderr
    )


def test_command_starts_a_local_engine(tmp_path):
    pytest.importorskip("distributed")
    train = ["train", written(tmp_path / "csv", loans()), "-a", "oner"]
    result = support.hec(*train, "--engine", "dask", "--workers", 1)
    assert result.stdout == hec(*train).stdout
