"""What `hec train` prints: how the columns were understood, the model, and how well it fits."""

import shlex
import textwrap

import numpy as np

from hec_miners.arrays import Ints
from hec_miners.model import Model
from hec_miners.schema import Attribute, Schema
from hec_miners.table import Column
from hec_miners.wording import counted, percent, shown
from hec_readers import Reading, matrix_rows

_SMALL_MODEL = 60  # leaves or rules
_MOST_NAMES = 30
_MOST_CLASSES = 30
_POOR_RECALL = 0.1
_KINDS = {
    "numeric": "numeric",
    "nominal": "categorical",
    "date": "date",
    "datetime": "date and time",
    "time": "time of day",
}


def summary(model: Model, reading: Reading, saved_as: str | None) -> str:
    table = reading.table
    pairs = zip(table.schema.attributes, table.columns, strict=True)
    gaps = {attribute.name: _gaps(attribute, column) for attribute, column in pairs}
    return counted_summary(model, table.schema, gaps, _counts(model, reading), saved_as)


def counted_summary(
    model: Model, read: Schema, gaps: dict[str, int], counts: Ints, saved_as: str | None
) -> str:
    """From counts alone. `read` is the schema before identifiers were set aside."""
    (rows, right), schema = counts, model.schema
    heading = (
        f"Trained {model.algorithm} on {counted(rows.sum(), 'row')} "
        f"to predict {shown(schema.target.name)}."
    )
    parts = [
        [heading],
        _columns(schema, read, gaps),
        _model(model, saved_as),
        _fit(schema.classes, rows, right),
    ]
    overlooked = (right < _POOR_RECALL * rows) & (rows < rows.max())
    if overlooked.any() and model.settings.get("class_weight", "") is None:
        parts.append(["The model overlooks a smaller class. Try --class-weight balanced."])
    return "\n\n".join("\n".join(lines) for lines in parts) + "\n"


def _counts(model: Model, reading: Reading) -> Ints:
    """For each class, its training rows and those of them that the model gets right."""
    classes, step = len(model.schema.classes), matrix_rows(model)
    rows, right = np.zeros((2, classes + 1), np.int64)
    for start in range(0, reading.table.rows, step):
        part = slice(start, start + step)
        labels, predicted = reading.table.labels[part], model.predict(reading.matrix(model, part))
        rows += np.bincount(labels, minlength=classes + 1)
        right += np.bincount(labels[labels == predicted], minlength=classes + 1)
    return np.array([rows[:classes], right[:classes]])


def _gaps(attribute: Attribute, column: Column) -> int:
    known = len(attribute.values if column.levels is None else column.levels)
    return int(np.count_nonzero(np.isnan(column.cells) if column.raw else column.cells == known))


def _columns(schema: Schema, read: Schema, gaps: dict[str, int]) -> list[str]:
    def describe(attribute: Attribute) -> str:
        facts = [counted(len(attribute.values), "value")] * attribute.nominal
        facts += [f"{gaps[attribute.name]:,} missing"] * bool(gaps[attribute.name])
        return shown(attribute.name) + (f" ({', '.join(facts)})" if facts else "")

    lines = ["Columns"]
    for kind, title in _KINDS.items():
        attributes = [attribute for attribute in schema.attributes if attribute.kind == kind]
        lines += _listed(title, list(map(describe, attributes[:_MOST_NAMES])), len(attributes))
    set_aside = [shown(column.name) for column in schema.set_aside]
    lines += _listed("set aside", set_aside, len(set_aside))
    if schema.set_aside != read.set_aside:  # those of the reading cannot be kept
        lines.append(f"{'':17}--categorical NAME or --numeric NAME keeps a column.")
    return lines


def _listed(title: str, items: list[str], count: int) -> list[str]:
    more = [f"and {count - len(items):,} more"] * (count > len(items))
    # Lines break only between items.
    text = ", ".join(item.replace(" ", "\0") for item in items + more)
    lines = textwrap.wrap(
        text,
        100,
        initial_indent=f"  {title:<15}",
        subsequent_indent=" " * 17,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [line.replace("\0", " ") for line in lines]


def _model(model: Model, saved_as: str | None) -> list[str]:
    size = model.size()
    counts = "Size: " + ", ".join(f"{name} {count:,}" for name, count in size.items())
    if next(iter(size.values())) <= _SMALL_MODEL:
        return [model.text(), counts]
    if saved_as in (None, "-"):
        return [counts, "To read the model, save it with -o MODEL and run `hec show MODEL`."]
    return [counts, f"To read the model, run `hec show {shlex.quote(str(saved_as))}`."]


def _fit(classes: tuple[str, ...], rows: Ints, right: Ints) -> list[str]:
    total, majority = rows.sum(), int(rows.argmax())
    lines = [
        f"Training accuracy: {percent(right.sum() / total)}",
        f"Majority baseline: {percent(rows[majority] / total)} (always {shown(classes[majority])})",
    ]
    present = np.flatnonzero(rows)
    recall = right / np.maximum(rows, 1)
    listed = np.sort(present[np.argsort(recall[present], kind="stable")[:_MOST_CLASSES]])
    width = max(len("class"), *(len(shown(classes[c])) for c in listed))
    lines += ["", f"  {'class':<{width}} {'rows':>11} {'recall':>7}"]
    lines += [
        f"  {shown(classes[c]):<{width}} {rows[c]:>11,} {percent(recall[c]):>7}" for c in listed
    ]
    if len(listed) < len(present):
        lines.append(f"  and {len(present) - len(listed):,} more classes, none with lower recall")
    return lines
