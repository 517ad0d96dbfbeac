"""The time to fit one tree, with encoding and pruning, beside other learners.

    python scripts/benchmarks/trees.py [WORKLOAD...] [--skip PEER]

The workloads are paper, precise, wide and flights. Weka (WEKA_JAR, or Debian's) and R's C50 take
part where they are installed. Seconds are by the clock, with compiled kernels cached.
"""

import functools
import tempfile
from pathlib import Path

import click
import peers
from flights import flights
from measuring import best_seconds, print_table
from workloads import WORKLOADS

from hec import C45Classifier
from hec_jobs.survey import Questions
from hec_jobs.tables import submit
from hec_readers import memory_table

PEERS = "ydf", "scikit-learn", "LightGBM", "Weka", "C50"


def measure(name: str, wanted: set[str], repeats: int, folder: Path) -> dict[str, float]:
    if name == "flights":
        X = flights()[0]
        y = X.pop("late")
        others = {}
    else:
        X, y = WORKLOADS[name].arrays()
        others = {peer: fit for peer, fit in peers.python_peers(X, y).items() if peer in wanted}
    ours = {
        label: functools.partial(C45Classifier(n_jobs=threads).fit, X, y)
        for label, threads in (("hec", 1), ("two threads", 2))
    }
    ours["hec"]()  # loads the kernels
    seconds = best_seconds(ours | others, repeats)
    if "Weka" in wanted and peers.has_weka():
        reading = memory_table(X, y)
        table = reading.table.without_columns(submit(reading, Questions(), []).survey.unused())
        seconds["Weka"] = peers.weka_seconds(table, folder)
    if "C50" in wanted and name in WORKLOADS and peers.has_c50():
        seconds["C50"] = peers.c50_seconds(WORKLOADS[name].write_csv(folder / "table.csv"))
    return seconds


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice([*WORKLOADS, "flights"]))
@click.option("--skip", multiple=True, type=click.Choice(PEERS))
@click.option(
    "--repeats", default=3, show_default=True, help="The best counts. Weka and C50 run once."
)
def main(names: tuple[str, ...], skip: tuple[str, ...], repeats: int) -> None:
    names = names or (*WORKLOADS, "flights")
    with tempfile.TemporaryDirectory() as folder:
        results = [measure(name, set(PEERS) - set(skip), repeats, Path(folder)) for name in names]
    rows = [["hec", *(seconds["hec"] for seconds in results)]]
    for peer in PEERS:
        cells = [f"{s[peer]:.1f} ({s[peer] / s['hec']:.1f}x)" if peer in s else "" for s in results]
        rows += [[peer, *cells]] if any(cells) else []
    print_table("Seconds on one thread, and times as long as hec", ["", *names], rows)
    rows = [
        ["seconds", *(s["two threads"] for s in results)],
        ["speed-up", *(s["hec"] / s["two threads"] for s in results)],
    ]
    print_table("hec on two threads", ["", *names], rows)


if __name__ == "__main__":
    main()
