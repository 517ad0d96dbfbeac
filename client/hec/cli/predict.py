"""`hec predict`."""

import click
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hec.cli.console import Console
from hec.cli.reading_options import reading_options
from hec.model_file import load_model
from hec.output import check_output, replacing
from hec.spreadsheet import csv_cell, csv_line
from hec_miners.arrays import Floats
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
    that the model does not use may be absent.
    """
    check_output(output, [model_path, *data])
    model = load_model(model_path)
    reader, writer = MatrixReader(model, options), _Writer(model, proba, explain)
    done = 0
    with Console() as console, replacing(output) as stream:
        # The header waits for the first rows, so that a refused file leaves no output.
        header = writer.header()
        for rows in reader.read(data):
            stream.write(header)
            stream.write(writer.lines(rows.matrix))
            header, done = b"", done + len(rows.matrix)
            console.report(Progress("predicting", counted(done, "row")))
        stream.write(header)
    console.notices(reader.notices)


class _Writer:
    def __init__(self, model: Model, proba: bool, explain: bool) -> None:
        self._model, self._proba, self._explain = model, proba, explain
        self._labels = strings(map(csv_cell, model.schema.classes))

    def header(self) -> bytes:
        probabilities = [f"p_{label}" for label in self._model.schema.classes] * self._proba
        return csv_line(["prediction", *probabilities, *["explanation"] * self._explain]).encode()

    def lines(self, matrix: Floats) -> memoryview:
        columns = [self._labels.take(from_numpy(self._model.predict(matrix)))]
        if self._proba:
            columns += map(from_numpy, self._model.probabilities(matrix).T)
        if self._explain:
            columns.append(self._explanations(matrix))
        comma, line_end, nothing = strings([",", "\n", ""]).cast(pa.large_string())
        rows = pc.binary_join_element_wise(*(c.cast(pa.large_string()) for c in columns), comma)
        lines = pc.binary_join_element_wise(rows, nothing, line_end)
        _, offsets, text = lines.buffers()
        return memoryview(text)[: np.frombuffer(offsets, np.int64)[len(lines)]]

    def _explanations(self, matrix: Floats) -> Cells:
        positions, reasons = self._model.explain(matrix)
        used, places = np.unique(positions, return_inverse=True)
        cells = strings(csv_cell(reasons[position]) for position in used)
        return cells.cast(pa.large_string()).take(from_numpy(places))
