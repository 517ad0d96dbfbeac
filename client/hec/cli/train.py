"""`hec train`."""

from typing import Any

import click

from hec.cli.algorithm_options import algorithm_option, make_settings, settings_options
from hec.cli.console import Console, verbose_option
from hec.cli.executor_options import Placement, executor_options
from hec.cli.reading_options import reading_options, target_option
from hec.cli.summary import counted_summary, summary
from hec.model_file import save_model
from hec.output import check_output
from hec.training import train
from hec_miners.model import Model
from hec_miners.seam import Outcome
from hec_readers import ReadOptions, read_table


@click.command("train")
@click.argument("data", nargs=-1, required=True)
@algorithm_option
@target_option
@click.option("-o", "--output", metavar="MODEL", help="Save the model to this file.")
@settings_options
@reading_options
@executor_options
@verbose_option
def command(
    data: tuple[str, ...],
    algorithm: str,
    target: str | None,
    output: str | None,
    chosen: dict[str, Any],
    options: ReadOptions,
    placement: Placement,
    verbose: bool,
) -> None:
    """Train a classifier on a table, and print a summary.

    DATA is a CSV, TSV, Parquet, Excel, ARFF, KEEL or C4.5 file, a folder or several files with the
    same columns, or - for standard input.
    """
    [settings] = make_settings([algorithm], chosen)
    check_output(output, data, ["model"])

    def saved(outcome: Outcome[Model]) -> Model:
        console.outcome(outcome)
        if output is not None:
            save_model(outcome.result, output)
        return outcome.result

    with Console(verbose) as console:
        if placement.engine:
            from hec.engines.opening import file_table

            with file_table(placement.open_engine, data, options, target, console.report) as table:
                model = saved(table.train(algorithm, settings))
                gaps = {column.field.name: column.facts.gaps for column in table.columns}
                text = counted_summary(model, table.schema(), gaps, table.score(model), output)
        else:
            with placement.executor() as executor:
                with console.phase("reading"):
                    reading = read_table(data, options, target, placement.threads, console.report)
                console.notices(reading.notices)
                model = saved(train(reading, algorithm, settings, executor, console.report))
            with console.phase("summarising"):
                text = summary(model, reading, output)
    click.echo(text.encode(errors="replace"), nl=False, err=output == "-")
