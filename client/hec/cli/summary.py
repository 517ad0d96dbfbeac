"""What `hec train` prints: how the columns were understood, the model, and how well it fits."""

import shlex
import textwrap

import numpy as np

from hec_jobs.giveaway import giveaway_lines
from hec_jobs.survey import Survey
from hec_jobs.training import Trained
from hec_miners.arrays import Ints
from hec_miners.model import Model
from hec_miners.schema import Attribute, Schema
from hec_miners.wording import counted, percent, quote, shown

_SMALL_MODEL = 60  # leaves or rules
_MOST_NAMES = 30
_MOST_CLASSES = 30
_POOR_RECALL = 0.1
_TELLING_DIFFERENCE = 0.15  # in a class's share, between the rows with a gap and the others
_STANDARD_ERRORS = 5
_MOST_TELLING = 3
_KINDS = {
    "numeric": "numeric",
    "nominal": "categorical",
    "date": "date",
    "datetime": "date and time",
    "time": "time of day",
}


def summary(trained: Trained, saved_as: str | None) -> str:
    model, survey, right = trained.model, trained.survey, trained.right
    assert right is not None
    rows, schema = survey.class_rows, model.schema
    heading = (
        f"Trained {model.algorithm} on {counted(rows.sum(), 'row')} "
        f"to predict {shown(schema.target.name)}."
    )
    parts = [
        [heading],
        _columns(schema, survey),
        _model(model, saved_as),
        _fit(schema.classes, rows, right),
    ]
    if trained.giveaways:
        parts.append(giveaway_lines(trained.giveaways))
    overlooked = (right < _POOR_RECALL * rows) & (rows < rows.max())
    if telling := _telling_gaps(schema, survey):
        parts.append(telling)
    elif overlooked.any() and model.settings.get("class_weight", "") is None:
        parts.append(["The model overlooks a smaller class. Try --class-weight balanced."])
    return "\n\n".join("\n".join(lines) for lines in parts) + "\n"


def _telling_gaps(schema: Schema, survey: Survey) -> list[str]:
    """Lines about the columns whose gaps go with a class."""
    rows, found = survey.class_rows, []
    for attribute in schema.attributes:
        gaps = survey.gaps.get(attribute.name, rows[:0])[:-1]
        if len(gaps) != len(rows) or not 0 < gaps.sum() < rows.sum():
            continue
        shares, expected = gaps / gaps.sum(), (rows - gaps) / (rows - gaps).sum()
        label = int((shares - expected).argmax())
        overall = rows[label] / rows.sum()
        error = np.sqrt(overall * (1 - overall) * (1 / gaps.sum() + 1 / (rows - gaps).sum()))
        difference = shares[label] - expected[label]
        if difference > max(_TELLING_DIFFERENCE, _STANDARD_ERRORS * error):
            text = (
                f"Gaps in {quote(attribute.name)} predict the class: {percent(shares[label])} of "
                f"the rows with no value are {shown(schema.classes[label])}, against "
                f"{percent(expected[label])} of the others."
            )
            found.append((difference / error, text))
    lines = [text for _, text in sorted(found, reverse=True)[:_MOST_TELLING]]
    return (
        [*lines, "This algorithm cannot test for a gap. Add a column that marks them."]
        if lines
        else []
    )


def _columns(schema: Schema, survey: Survey) -> list[str]:
    def describe(attribute: Attribute) -> str:
        facts = [counted(len(attribute.values), "value")] if attribute.nominal else []
        if attribute.name in survey.gaps:
            facts.append(f"{survey.gaps[attribute.name].sum():,} missing")
        return shown(attribute.name) + (f" ({', '.join(facts)})" if facts else "")

    lines = ["Columns"]
    for kind, title in _KINDS.items():
        attributes = [attribute for attribute in schema.attributes if attribute.kind == kind]
        lines += _listed(title, list(map(describe, attributes[:_MOST_NAMES])), len(attributes))
    set_aside = [shown(column.name) for column in schema.set_aside]
    lines += _listed("set aside", set_aside, len(set_aside))
    if survey.set_aside[0]:  # those of the reading cannot be kept
        lines.append(f"{'':17}--categorical NAME or --numeric NAME keeps a column.")
    return lines


def _listed(title: str, items: list[str], count: int) -> list[str]:
    more = [f"and {count - len(items):,} more"] if count > len(items) else []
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
