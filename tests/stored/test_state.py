"""A server's state folder and keys, as releases 0.2.0 and 0.3.0 left them."""

import json
import os
import shutil
from pathlib import Path

import pytest

from hec.model_file import load_model, model_bytes
from hec_protocol.keys import public_key
from tests.cluster.lab import Lab
from tests.cluster.test_commands import here

STORED = Path(__file__).with_name("version1")
VERSION_2 = Path(__file__).with_name("version2")
FINISHED, UNFINISHED = "10ef74358022", "39da2133a62f"


def write_keys(folder):
    server, member = os.urandom(32), os.urandom(32)
    for name, fields in {
        "cluster.key": {"server_public": public_key(server), "member_secret": member},
        "server.key": {"member_public": public_key(member), "server_secret": server},
    }.items():
        texts = {field: key.hex() for field, key in fields.items()}
        (folder / name).write_text(json.dumps({"format": "hec-key", "version": 1, **texts}))


def test_a_finished_job_is_fetched_and_an_unfinished_one_ends(tmp_path):
    with Lab(tmp_path) as lab:
        shutil.copytree(STORED / "state", lab.state)
        write_keys(lab.state)
        key = lab.key.read_bytes()
        lab.server()
        lab.worker()
        for job, name in (FINISHED, "c45"), (UNFINISHED, "cba"):
            assert here("fetch", job, *lab.options(), "-o", tmp_path / "m.json").exit_code == 0
            expected = load_model(STORED / "models" / f"{name}.json")
            assert load_model(tmp_path / "m.json").text() == expected.text()
            if job == FINISHED:
                assert (tmp_path / "m.json").read_bytes() == model_bytes(expected)
        assert lab.key.read_bytes() == key


@pytest.fixture(scope="module")
def lab_of_version_2(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("lab")) as lab:
        shutil.copytree(VERSION_2 / "state", lab.state)
        write_keys(lab.state)
        lab.server_process(stock=True)
        lab.worker_process("--data-dir", STORED, stock=True)
        yield lab


def with_only_keys_of(stored, now):
    """A later release may add keys to a result, but must keep the old ones as they were."""
    if not isinstance(stored, dict):
        return now
    return {name: with_only_keys_of(value, now[name]) for name, value in stored.items()}


def fetched(lab, job, path, *options):
    done = here("fetch", job, *lab.options(), "-o", path, *options)
    assert done.exit_code == 0, done.output
    return path.read_bytes()


@pytest.mark.xdist_group("version 2")
def test_finished_jobs_of_version_2_give_their_results(lab_of_version_2, tmp_path):
    lab, results = lab_of_version_2, VERSION_2 / "results"
    model = load_model(VERSION_2 / "models" / "ripper-costs.json")
    assert fetched(lab, "9fc969ce39ad", tmp_path / "m.json") == model_bytes(model)
    assert fetched(lab, "04658ba458d5", tmp_path / "r.csv") == (results / "mine.csv").read_bytes()
    figures = json.loads(fetched(lab, "3da9b3096b99", tmp_path / "e.json", "--json"))
    stored = json.loads((results / "evaluate.json").read_bytes())
    assert with_only_keys_of(stored, figures) == stored


@pytest.mark.xdist_group("version 2")
@pytest.mark.parametrize(
    ("job", "options"),
    [("25346bd2fa53", ["-a", "cpar", "--cost", "lost=4"]), ("41c8e6632edb", ["-a", "compact"])],
    ids=["uploaded", "on workers"],
)
def test_unfinished_jobs_of_version_2_end_as_new_ones_do(lab_of_version_2, tmp_path, job, options):
    done = here("train", STORED / "orders.csv", *options, "-o", tmp_path / "local.json")
    assert done.exit_code == 0, done.output
    local = (tmp_path / "local.json").read_bytes()
    assert fetched(lab_of_version_2, job, tmp_path / "m.json") == local
