"""A server's state folder and keys, as release 0.2.0 left them."""

import json
import os
import shutil
from pathlib import Path

from hec.model_file import load_model, model_bytes
from hec_protocol.keys import public_key
from tests.cluster.lab import Lab
from tests.cluster.test_commands import here

STORED = Path(__file__).with_name("version1")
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
