"""How fast a tree predicts a million rows from an array, beside scikit-learn's.

    python scripts/benchmarks/prediction.py [WORKLOAD]

Both trees have their default settings and use one thread. Times are CPU seconds, the best of five.
It fails if hec is the slower.
"""

import time
from collections.abc import Callable

import click
from sklearn.tree import DecisionTreeClassifier
from workloads import WORKLOADS

from hec import C45Classifier


def cpu_seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


@click.command(help=__doc__)
@click.argument("workload", type=click.Choice(list(WORKLOADS)), default="paper")
def main(workload: str) -> None:
    (X, y), held_out = WORKLOADS[workload].parts()
    ours = C45Classifier(n_jobs=1).fit(X, y)
    theirs = DecisionTreeClassifier(random_state=0).fit(X, y)
    leaves = ours.model_.size()["leaves"]
    click.echo(f"{len(X):,} rows; leaves: hec {leaves:,}, scikit-learn {theirs.get_n_leaves():,}")
    click.echo(f"held out: hec {ours.score(*held_out):.1%}, other {theirs.score(*held_out):.1%}")
    slower = False
    for method in ("predict", "predict_proba"):
        # They take turns, so that a busy spell slows both alike.
        runs = [
            [cpu_seconds(getattr(tree, method), X) for tree in (ours, theirs)] for _ in range(5)
        ]
        hec, peer = map(min, zip(*runs, strict=True))
        click.echo(f"{method:<14} hec {hec:.3f}  scikit-learn {peer:.3f}  ratio {hec / peer:.2f}")
        slower |= hec > peer
    if slower:
        raise click.ClickException("hec is slower than scikit-learn.")


if __name__ == "__main__":
    main()
