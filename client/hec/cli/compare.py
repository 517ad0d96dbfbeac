"""`hec compare`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from hec.cli.algorithm_options import make_settings, settings_options
from hec.cli.console import Console, verbose_option
from hec.cli.executor_options import Placement, executor_options
from hec.cli.fold_options import fold_executor, fold_options
from hec.cli.reading_options import reading_options, target_option
from hec.comparison.checkpoint import Checkpoint, digest
from hec.comparison.diagram import diagram
from hec.comparison.report import MEASURES, Report
from hec.comparison.study import Result, Study
from hec.evaluation.folds import Design
from hec.output import check_output, save_text
from hec_miners.errors import HecError
from hec_miners.registry import CLASSIFIERS
from hec_readers import ReadOptions, read_table
from hec_system.files import cache_home, private_folder

_ALGORITHM = click.Choice(list(CLASSIFIERS))


@click.command("compare")
@click.argument("data", nargs=-1, required=True)
@click.option(
    "-a", "--algorithm", "named", type=_ALGORITHM, multiple=True, help="Give two or more. [all]"
)
@target_option
@fold_options
@click.option(
    "--alpha",
    type=click.FloatRange(1e-6, 0.5),
    default=0.05,
    metavar="P",
    help="The level of significance. [0.05]",
)
@click.option(
    "--pair",
    type=_ALGORITHM,
    nargs=2,
    metavar="A B",
    help="Algorithms for Wilcoxon's test. [both, if there are two]",
)
@click.option("--json", "as_json", is_flag=True, help="Write JSON, with ranks and tests.")
@click.option("--csv", "as_csv", is_flag=True, help="Write a row for each table and algorithm.")
@click.option("-o", "--output", metavar="FILE", help="Write here instead of to standard output.")
@click.option("--plot", metavar="FILE.svg", help="Draw a critical-difference diagram.")
@click.option(
    "--plot-measure",
    type=click.Choice(list(MEASURES)),
    default="accuracy",
    help="What the diagram ranks by. [accuracy]",
)
@click.option(
    "--checkpoint",
    metavar="FILE",
    help="Keep finished folds here, and reuse them. [in ~/.cache/hec, until the study ends]",
)
@settings_options
@reading_options
@executor_options
@verbose_option
def command(
    data: tuple[str, ...],
    named: tuple[str, ...],
    target: str | None,
    design: Design,
    alpha: float,
    pair: tuple[str, str] | None,
    as_json: bool,
    as_csv: bool,
    output: str | None,
    plot: str | None,
    plot_measure: str,
    checkpoint: str | None,
    chosen: dict[str, Any],
    options: ReadOptions,
    placement: Placement,
    verbose: bool,
) -> None:
    """Compare classifiers on several tables, with ranks and statistical tests.

    Each DATA is one table. Every algorithm is cross-validated on the same folds. To resume a study
    that was interrupted, run the same command again.
    """
    algorithms = list(dict.fromkeys(named or CLASSIFIERS))
    pair = _checked_pair(algorithms, pair)
    settings = dict(zip(algorithms, make_settings(algorithms, chosen), strict=True))
    if as_json and as_csv:
        raise HecError("give one of --json and --csv. With --checkpoint, a second run is quick.")
    tables = _named_tables(data)
    forms = ["json"] if as_json else ["csv"] if as_csv else ["text", "json", "csv"]
    form = check_output(output, data, forms)
    _check_other_outputs(data, output, plot, checkpoint)
    kept = Checkpoint(Path(checkpoint or _own_checkpoint(data, settings, design, target, options)))
    results: list[list[Result]] = []
    with Console(verbose) as console, fold_executor(placement) as executor:
        study = Study(settings, design, executor, kept, console.report, console.notices)
        for name, path in tables.items():
            with console.phase(name):
                try:
                    reading = read_table(path, options, target, placement.threads)
                    results.append(study.results(name, reading))
                except HecError as problem:
                    raise HecError(
                        problem.message if path in problem.message else f"{path}: {problem.message}"
                    ) from None
    report = Report(settings, design, results, alpha, pair)
    save_text(output, {"text": report.text, "json": report.json, "csv": report.csv}[form]())
    if plot:
        save_text(plot, diagram(MEASURES[plot_measure].title, report.analysis(plot_measure), alpha))
    if not checkpoint:
        kept.path.unlink(missing_ok=True)


def _checked_pair(algorithms: list[str], pair: tuple[str, str] | None) -> tuple[str, str] | None:
    if len(algorithms) < 2:
        raise HecError("a comparison takes two algorithms or more. Add -a, or use `hec evaluate`.")
    if pair and len(set(pair) & set(algorithms)) < 2:
        raise HecError(f"--pair must name two of the algorithms compared: {', '.join(algorithms)}.")
    return pair or ((algorithms[0], algorithms[1]) if len(algorithms) == 2 else None)


def _named_tables(data: Sequence[str]) -> dict[str, str]:
    """Paths by short names, or by themselves if those would clash."""
    for path in set(data) - {"-"}:
        Path(path).stat()  # fail before the tables ahead of it are studied
    if twice := [path for i, path in enumerate(data) if path in data[:i]]:
        raise HecError(f"{twice[0]} is given twice, and the tests need different tables.")
    short = {Path(path).stem or path: path for path in data}
    return short if len(short) == len(data) else {path: path for path in data}


def _check_other_outputs(
    data: Sequence[str], output: str | None, plot: str | None, checkpoint: str | None
) -> None:
    if plot and Path(plot).suffix.lower() != ".svg":
        raise HecError(f"the diagram is SVG. Give --plot a name that ends in .svg, not {plot}.")
    paths = list(filter(None, [output, plot, checkpoint]))
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise HecError("-o, --plot and --checkpoint each need a file of their own.")
    check_output(plot, data, ["svg"])
    check_output(checkpoint, data, ["checkpoint"])


def _own_checkpoint(data: Sequence[str], *study: object) -> Path:
    name = digest([str(Path(path).resolve()) for path in data], *study)
    return private_folder(cache_home() / "studies") / f"{name}.jsonl"
