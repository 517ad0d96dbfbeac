"""`hec predict`."""

from collections.abc import Iterator, Sequence
from typing import Any

import click
import numpy as np
import pyarrow as pa

from hec.cli.console import Console
from hec.cli.reading_options import reading_options
from hec.model_file import load_model
from hec.output import check_output, format_of, replacing
from hec.spreadsheet import TABLE_FORMATS, write_tables
from hec_miners.arrays import Array, Floats
from hec_miners.model import Model
from hec_miners.seam import Progress
from hec_miners.wording import counted
from hec_readers import MatrixReader, ReadOptions
from hec_readers.arrow import Cells, from_numpy, strings


@click.command("predict")
@click.argument("model_path", metavar="MODEL")
@click.argument("data", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE", help="Write here instead of to standard output.")
@click.option("--proba", is_flag=True, help="Add each class's probability.")
@click.option("--explain", is_flag=True, help="Add the path or rule that decided each row.")
@reading_options
def command(
    model_path: str,
    data: tuple[str, ...],
    output: str | None,
    proba: bool,
    explain: bool,
    options: ReadOptions,
) -> None:
    """Classify the rows of a table with a saved model.

    Writes CSV with one row for each row of DATA, in order. Columns are matched by name, and those
    that the model does not use may be absent. FILE may also end in .tsv, .parquet or .csv.gz.
    """
    check_output(output, [model_path, *data], TABLE_FORMATS)
    model = load_model(model_path)
    reader = MatrixReader(model, options)

    def tables() -> Iterator[Any]:
        done = 0
        for rows in reader.read(data):
            yield _predictions(model, rows.matrix, proba, explain)
            done += len(rows.matrix)
            console.report(Progress("predicting", counted(done, "row")))
        if not done:  # the header alone
            yield _predictions(model, np.empty((0, len(model.schema.attributes))), proba, explain)

    with Console() as console, replacing(output) as stream:
        write_tables(tables(), format_of(output, TABLE_FORMATS), stream)
    console.notices(reader.notices)


def _predictions(model: Model, matrix: Floats, proba: bool, explain: bool) -> Any:
    classes = model.schema.classes
    names, columns = ["prediction"], [_coded(model.predict(matrix), classes)]
    if proba:
        names += [f"p_{label}" for label in classes]
        columns += map(from_numpy, model.probabilities(matrix).T)
    if explain:
        positions, reasons = model.explain(matrix)
        used, places = np.unique(positions, return_inverse=True)
        names.append("explanation")
        columns.append(_coded(places, [reasons[position] for position in used]))
    return pa.Table.from_arrays(columns, names)


def _coded(positions: Array, texts: Sequence[str]) -> Cells:
    return pa.DictionaryArray.from_arrays(from_numpy(positions.astype(np.int32)), strings(texts))
