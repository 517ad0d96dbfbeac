import json

import numpy as np
import pytest
from click.testing import CliRunner

from hec.cli.main import main


def run(*arguments, fails=False):
    """The command in this process, which spares its start-up."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return result


def strict_json(*arguments):
    return json.loads(run(*arguments, "--json").stdout, parse_constant=pytest.fail)


def write_table(path, seed=0, rows=120, more=""):
    rng = np.random.default_rng(seed)
    x, colour = rng.normal(size=rows).round(2), rng.choice(["red", "blue"], rows)
    labels = np.where(x + (colour == "red") + rng.normal(0, 0.5, rows) > 0.8, "yes", "no")
    lines = (f"{a},{b},{c}\n" for a, b, c in zip(x, colour, labels, strict=True))
    path.write_text("x,colour,label\n" + "".join(lines) + more)
    return path


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("HEC_SERVER", raising=False)
    monkeypatch.chdir(tmp_path)
