"""Whatever cut a run short, its retry makes each basket count once."""

import errno
import json
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from click.testing import CliRunner

import hec
from hec.cli.main import main
from hec.mining import state
from hec.mining.window import fingerprints
from hec_readers.baskets.lists import from_lists
from tests.rules.test_stream import STORED, folder, mine, rows  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
posix = pytest.mark.skipif(os.name == "nt", reason="needs file modes")

ALL = "--itemsets --min-count 1"
ITEMS = ["rye bread", "milk", "tea", "jam", "crème"]
RANDOM = np.random.default_rng(0)
BASKETS = [RANDOM.choice(ITEMS, 2 + i % 3, replace=False).tolist() for i in range(20)]
DAY = "".join(",".join(basket) + "\n" for basket in BASKETS).encode()
PAIRS = sorted((item, f"T{i}") for i, basket in enumerate(BASKETS) for item in basket)
FORMS = {
    "lines": (DAY, ""),
    "lists": ("".join(f"{basket}\n" for basket in BASKETS).encode(), ""),
    "long": (
        "".join(f"{key},{item}\n" for item, key in [("what", "id"), *PAIRS]).encode(),
        "--id-column id --item-column what",
    ),
}


def attempt(line, content):
    """A try that may fail, as one does that ends within a character."""
    CliRunner().invoke(main, ["mine", *line.split()], input=content, catch_exceptions=False)


def held(options=ALL, name="s"):
    return mine(f"- --state {name} {options}", input="").stdout


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("window", ["", "--window 8"])
def test_a_retry_after_a_cut_at_any_byte(form, window):
    content, reading = FORMS[form]
    random = np.random.default_rng(len(form) + len(window))
    Path("day.csv").write_bytes(content)
    expected = mine(f"day.csv {ALL} {reading} {window}").stdout
    for number in range(6):
        line = f"--state s{number} --batch-id monday {ALL} {reading} {window}"
        every = random.choice(["", "--every 3", "--every 7"], 3)
        for cut, own in zip(random.integers(len(content), size=2), every, strict=False):
            attempt(f"- {line} {own}", content[:cut])
        mine(f"{'-' if number % 2 else 'day.csv'} {line} {every[2]}", input=content)
        assert mine(f"day.csv {line}").stdout == expected


def test_a_cut_line_is_mended_after_other_batches_have_come():
    mine(f"- --state s --batch-id monday {ALL}", input="tea,jam\ntea,mi")
    mine(f"- --state s --batch-id tuesday {ALL}", input="fig,tea\n")
    done = mine(f"- --state s --batch-id monday {ALL}", input="tea,jam\ntea,milk\njam\n")
    assert "1 basket of 'monday'" in done.stderr
    assert done.stdout == held() == mine(f"- {ALL}", input="tea,jam\ntea,milk\njam\nfig,tea").stdout


@pytest.mark.parametrize("kept", [None, "s"])
def test_retries_from_python(kept):
    options = {"itemsets": True, "min_count": 1}
    expected = hec.association_rules(BASKETS * 3, **options)
    stream = hec.RuleStream(state=kept, **options)
    stream.partial_fit(BASKETS[:12], "lists").partial_fit([set(b) for b in BASKETS], "lists")
    for content in DAY[:-4], DAY:
        Path("day.csv").write_bytes(content)
        stream.partial_fit("day.csv", "file")
    frame = pa.table({"id": [key for _, key in PAIRS], "what": [item for item, _ in PAIRS]})
    assert stream.partial_fit(frame[:31], "frame").partial_fit(frame, "frame").rules_ == expected
    assert not len(stream.partial_fit(BASKETS, "lists").changes_)
    for other in BASKETS[::-1], BASKETS[:5], [*BASKETS[:-1], ["fig"]]:
        with pytest.raises(hec.HecError, match=r"taken 20 baskets as 'lists'.*Nothing was added"):
            stream.partial_fit(other, "lists")
    assert stream.rules_ == expected


@pytest.mark.parametrize("every", ["", "--every 2"])
@pytest.mark.parametrize("other", ["a,b\na,e\n", "a,b\na,d,e\n", "e\na,b\na,d\n", "a,b\n"])
def test_other_content_under_a_used_id_is_refused(every, other):
    before = mine(f"- --state s --batch-id x {ALL}", input="a,b\na,d\n").stdout
    refusal = mine(f"- --state s --batch-id x {ALL} {every}", fails=True, input=other).stderr
    assert "give another --batch-id" in refusal and held() == before


def test_fingerprints_stay_as_they_are_stored():
    found = fingerprints(from_lists([["ab", "cd"], ["cd", "ab"], ["ad", "cb"], []])).tolist()
    assert found[0] == found[1] == 582737130105067771 != found[2] and found[3] == 0


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full device")
def test_a_batch_whose_rules_cannot_be_printed_is_not_accepted():
    Path("day.csv").write_bytes(DAY)
    command = [sys.executable, "-m", "hec", "mine", "day.csv", "--state", "s", *ALL.split()]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode and "standard output: No space left" in done.stderr
    assert mine(f"day.csv --state s {ALL}").stdout == mine(f"day.csv {ALL}").stdout


@posix
def test_outputs_are_on_the_disk_before_each_batch_is_accepted(monkeypatch):
    synced, commit, fsync, accepted = set(), state.State.commit, os.fsync, []

    def checking(self, manifest):
        if manifest.accepted:
            paths = "out/r.csv", "out", "log/c.csv", "log"
            accepted.append(all(Path(path).stat().st_ino in synced for path in paths))
        commit(self, manifest)
        synced.clear()

    monkeypatch.setattr(os, "fsync", lambda file: (synced.add(os.fstat(file).st_ino), fsync(file)))
    monkeypatch.setattr(state.State, "commit", checking)
    Path("out").mkdir(), Path("log").mkdir()
    mine("- --state s --every 8 -o out/r.csv --changes log/c.csv", input=DAY)
    assert accepted == [True] * 3


def test_a_full_disk_is_named(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("day.csv").write_bytes(DAY)
    monkeypatch.setattr(state, "write_private", full)
    refusal = mine("day.csv --state s", fails=True).stderr
    assert f"cannot write {Path('s', 'manifest.json')}: No space left" in refusal


@posix
def test_new_state_is_private():
    mine("- --state s", input=DAY)
    assert not any(
        stat.S_IMODE(p.stat().st_mode) & 0o077 for p in [Path("s"), *Path("s").iterdir()]
    )


def test_a_stream_whose_blanks_were_guessed_stops_at_commas():
    first, second = "whole milk\ntea\nrye bread\n", "whole milk,rye bread\nwhole milk,tea\n"
    mine(f"- --state s {ALL}", input=first)
    for option in "", "--delimiter ,":
        refusal = mine(f"- --state s {ALL} {option}", fails=True, input=second).stderr
        assert "start a new stream with --delimiter ," in refusal
    mine(f"- --state new {ALL} --max-length 1 --delimiter ,", input=first)
    found = rows(mine(f"- --state new {ALL} --max-length 1", input=second).stdout)
    assert {row["items"] for row in found} == {"whole milk", "tea", "rye bread"}


def test_a_basket_that_spans_batches_stops_the_stream():
    first, second = "id,what\n1,tea\n1,jam\n2,tea\n2,fig\n", "id,what\n2.0,jam\n3,tea\n"
    before = mine(f"- --state s {ALL}", input=first).stdout
    refusal = mine(f"- --state s {ALL}", fails=True, input=second).stderr
    assert "holds already, such as '2'" in refusal and "--separate-ids" in refusal
    assert held() == before
    assert "4 baskets held" in mine(f"- --state s {ALL} --separate-ids", input=second).stderr


def test_items_of_other_types_are_the_same_items():
    stream = hec.RuleStream(itemsets=True, max_length=1)
    for items in [1, 2], [1.0, 2.0], ["1", "2"]:
        stream.partial_fit([items])
    assert stream.rules_.select(["items", "count"]).to_pydict() == {
        "items": [[1], [2]],
        "count": [3, 3],
    }


def as_version_2(names):
    """Rewrite the manifest as release 0.3.0 would have left it. The other files are alike."""
    stored = json.loads(Path("s/manifest.json").read_text())
    plain = stored["state"] | {"ids": names}
    for added in "receipts", "bare_ids", "guessed", "columns":
        del plain[added]
    stored |= {"version": 2, "state": plain, "checksum": state._plain_checksum(plain)}
    Path("s/manifest.json").write_text(json.dumps(stored))


@pytest.mark.parametrize("window", ["", "--window 7"])
@pytest.mark.parametrize("every", ["", "--every 5"])
@pytest.mark.parametrize(("lines", "more"), [(10, 0), (12, 0), (12, 2), (20, 0)])
def test_ids_of_version_2_are_completed_and_checked(window, every, lines, more):
    end = len(b"".join(DAY.splitlines(True)[:lines])) + more
    mine(f"- --state s --every 5 {ALL} {window}", input=DAY[:end])
    as_version_2(["monday", *(f"monday #{n}" for n in range(2, (lines + bool(more) + 4) // 5 + 1))])
    line = f"- --state s --batch-id monday {ALL} {window} {every}"
    assert "Nothing was added" in mine(line, fails=True, input=DAY.replace(b",", b",x")).stderr
    for _ in range(2):
        mine(line, input=DAY)
        assert held(f"{ALL} {window}") == mine(f"- {ALL} {window}", input=DAY).stdout


def test_an_id_of_version_2_whose_baskets_cannot_be_found_counts_once():
    shutil.copytree(STORED, "s")
    done = mine("- --state s --window 4 --min-change 0.25 --batch-id monday --every 1", input=DAY)
    assert "could not be compared" in done.stderr and "After batch 3," in done.stderr
