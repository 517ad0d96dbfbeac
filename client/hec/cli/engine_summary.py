"""What `hec train --engine` prints. The rows stay with the hosts, which count for it."""

import numpy as np

from hec.cli.summary import _columns, _fit, _model
from hec.engines.table import SpreadTable
from hec.readers import Reading
from hec.wording import counted, shown
from hec_miners.model import Model
from hec_miners.table import Column, Table


def engine_summary(model: Model, table: SpreadTable, saved_as: str | None) -> str:
    rows, right = table.score(model)
    schema, nothing = model.schema, np.zeros(0, np.uint8)
    outline = Table(table.schema(), (Column(nothing),) * len(table.columns), nothing)
    heading = (
        f"Trained {model.algorithm} on {counted(rows.sum(), 'row')} "
        f"to predict {shown(schema.target.name)}."
    )
    parts = [
        [heading],
        _columns(schema, Reading(outline)),
        _model(model, saved_as),
        _fit(schema.classes, rows, right),
    ]
    return "\n\n".join("\n".join(lines) for lines in parts) + "\n"
