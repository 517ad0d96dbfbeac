"""`hec evaluate`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from hec.cli.algorithm_options import algorithm_option, make_settings, settings_options
from hec.cli.console import Console, verbose_option
from hec.cli.executor_options import Placement, executor_options
from hec.cli.fold_options import FOLD_OPTIONS, fold_executor, fold_options, refuse_given
from hec.cli.reading_options import reading_options, target_option
from hec.evaluation.figures import Figures, figures
from hec.evaluation.folds import Design, Folds, Trial, fold_notices
from hec.evaluation.scoring import score_files
from hec.evaluation.text import design_text, figures_text
from hec.model_file import load_model
from hec.output import check_output, save_text
from hec.training import train
from hec_miners.errors import HecError
from hec_miners.model import Model
from hec_miners.records import to_plain
from hec_miners.seam import Executor, Progress
from hec_miners.wording import counted, shown
from hec_readers import Reading, ReadOptions, read_table
from hec_readers.formats.files import Paths


@click.command("evaluate")
@click.argument("data", nargs=-1, required=True)
@algorithm_option
@target_option
@fold_options
@click.option("--test", metavar="FILE", help="Train on DATA, and test on this.")
@click.option("--model", "saved", metavar="MODEL", help="Test this saved model on DATA.")
@click.option("--json", "as_json", is_flag=True, help="Write JSON.")
@click.option("-o", "--output", metavar="FILE", help="Write here instead of to standard output.")
@settings_options
@reading_options
@executor_options
@verbose_option
def command(
    data: tuple[str, ...],
    algorithm: str,
    target: str | None,
    design: Design,
    test: str | None,
    saved: str | None,
    as_json: bool,
    output: str | None,
    chosen: dict[str, Any],
    options: ReadOptions,
    placement: Placement,
    verbose: bool,
) -> None:
    """Measure a classifier on rows that it did not learn from.

    By default this is stratified 10-fold cross-validation on DATA, which `hec train` describes.
    """
    _check_method(data, test, saved, chosen)
    inputs = [*data, *filter(None, [test, saved])]
    form = check_output(output, inputs, ["json"] if as_json else ["text", "json"])
    about: dict[str, Any]

    def tested(model: Model, paths: Paths, column: str) -> Figures:
        with console.phase("testing"):
            score, notices = score_files(model, paths, options, column, placement.threads)
        console.notices(notices)
        return figures(model.schema.classes, [score])

    with Console(verbose) as console:
        if saved is not None:
            model = load_model(saved)
            algorithm, settings = model.algorithm, model.settings
            target = target or model.schema.target.name
            result = tested(model, data, target)
            about, method = {"method": "model"}, f"the saved model {shown(saved)}"
        else:
            [settings] = make_settings([algorithm], chosen)
            with fold_executor(placement) as executor:
                with console.phase("reading"):
                    reading = read_table(data, options, target, placement.threads, console.report)
                console.notices(reading.notices)
                target = reading.table.schema.target.name
                if test is None:
                    result = _validated(reading, design, algorithm, settings, executor, console)
                    about = {"method": "cross-validation", **asdict(design)}
                    method = design_text(design)
                else:
                    outcome = train(reading, algorithm, settings, executor, console.report)
                    console.outcome(outcome)
                    result = tested(outcome.result, test, target)
                    about, method = {"method": "test"}, f"the test file {shown(test)}"
    if form == "json":
        about |= {"algorithm": algorithm, "settings": to_plain(settings), "target": target}
        text = json.dumps(about | asdict(result), indent=2, allow_nan=False) + "\n"
    else:
        subject = f"{algorithm} predicting {shown(target)} for {counted(result.rows, 'row')}"
        text = figures_text(f"Evaluated {subject}, with {method}.", result)
    save_text(output, text)


def _check_method(
    data: tuple[str, ...], test: str | None, saved: str | None, chosen: dict[str, Any]
) -> None:
    if saved is not None:
        unused = ["test", "algorithm", *FOLD_OPTIONS, *chosen]
        refuse_given(unused, "--model tests a model that is already trained")
    elif test is not None:
        refuse_given(FOLD_OPTIONS, "--test takes the place of cross-validation")
        if test != "-":
            Path(test).stat()  # fail before training
        elif "-" in data:
            raise HecError("standard input can be read only once. Give DATA or --test as a file.")


def _validated(
    reading: Reading,
    design: Design,
    algorithm: str,
    settings: Any,
    executor: Executor,
    console: Console,
) -> Figures:
    folds = Folds(reading, design)
    console.notices(folds.notices())
    done: dict[int, Trial] = {}

    def finished(number: int, trial: Trial) -> None:
        done[number] = trial
        console.report(Progress("folds", "", len(done), len(folds)))

    with console.phase("folds"):
        folds.run(range(len(folds)), algorithm, settings, executor, finished)
    trials = [done[number] for number in range(len(folds))]
    console.notices(fold_notices(trials))
    return figures(reading.table.schema.classes, [t.score for t in trials], design.repeats)
