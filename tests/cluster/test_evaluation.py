"""Folds by time and group, later rows and the report, where workers read the table."""

import json
from pathlib import Path

import pytest

from tests.evaluation.conftest import run
from tests.evaluation.test_honest_folds import write_days


@pytest.mark.parametrize(
    "options", ["--folds 3", "--time day --ignore day", "--test days.csv", "--group x --folds 3"]
)
def test_a_report_is_one_job_and_the_same_as_here(site, options):
    command = "evaluate", write_days("days.csv", lasting=True), *options.split()
    site.workers(2)
    run(*command, "-o", "here.html")
    run(*command, "-o", "there.html", "--on-workers", *site.lab.options())
    [job] = site.client.status()["jobs"]
    run("fetch", job["id"], "-o", "fetched.html", *site.lab.options())
    assert len({Path(f"{name}.html").read_bytes() for name in ("here", "there", "fetched")}) == 1


def test_a_group_may_be_an_identifier_with_too_many_values_to_list(site):
    rows = (f"k{i % 70_001},{i % 5},{'ny'[i % 5 > i % 3]}\n" for i in range(80_000))
    Path("t.csv").write_text("customer,x,y\n" + "".join(rows))
    site.workers(2)
    command = "evaluate", "t.csv", "-a", "oner", "--group", "customer", "--folds", 2, "--json"
    here, there = run(*command), run(*command, "--on-workers", *site.lab.options())
    assert json.loads(here.stdout) == json.loads(there.stdout)
    assert "set aside column 'customer'" in there.stderr
