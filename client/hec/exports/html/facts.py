"""The parts of the page that need no script."""

from collections.abc import Iterable
from html import escape

import numpy as np

from hec.exports.html.views import ModelView
from hec.exports.looks import amount, class_colour, counted, percent, visible
from hec_miners.model import Model
from hec_miners.schema import Attribute

_MOST_IMPORTANCES = 20
_MOST_VALUES = 8
_KINDS = {"numeric": "number", "date": "date", "datetime": "date and time", "time": "time of day"}


def figures(model: Model, view: ModelView) -> str:
    total = view.class_counts.sum()
    shown = {
        f"training {view.unit}": amount(total),
        **{name: f"{count:,}" for name, count in model.size().items()},
        **view.figures,
        "majority baseline": percent(view.class_counts.max() / total),
    }
    return "".join(f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in shown.items())


def classes(model: Model, view: ModelView) -> str:
    shares = view.class_counts / view.class_counts.sum()
    rows = (
        [
            f'<i class="dot" style="background:{class_colour(c)}"></i>{_text(name)}',
            amount(view.class_counts[c]),
            percent(shares[c]),
            *(column[c] for column in view.class_figures.values()),
        ]
        for c, name in enumerate(model.schema.classes)
    )
    heads = ["Class", view.unit.title(), "Share", *view.class_figures]
    return _table("numbers", heads, rows) + _note(view.class_note)


def importances(model: Model, view: ModelView) -> str:
    shares = view.importances
    order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    if not len(order):
        return _note("The model tests no column.")
    rows = (
        [
            _text(model.schema.attributes[j].name),
            f'<span class="bar"><i style="width:{shares[j] / shares.max():.1%}"></i></span>',
            percent(shares[j]),
        ]
        for j in order[:_MOST_IMPORTANCES]
    )
    note = view.importance_note
    if len(order) > _MOST_IMPORTANCES:
        note += f" These are the top {_MOST_IMPORTANCES} of {len(order):,}."
    return _table("numbers", ["Column", "", "Share"], rows) + _note(note)


def columns(model: Model) -> str:
    schema, used = model.schema, set(model.used_attributes())
    rows = [
        [_text(attribute.name), _understood(attribute), "tested" if j in used else "not tested"]
        for j, attribute in enumerate(schema.attributes)
    ]
    rows += [[_text(c.name), f"set aside, as {_text(c.reason)}", ""] for c in schema.set_aside]
    rows.append([_text(schema.target.name), _understood(schema.target), "predicted"])
    table = _table("", ["Column", "Understood as", "Use"], rows)
    if schema.missing:
        return table + _note(f"Also counted as missing: {_chips(schema.missing)}")
    return table


def settings(model: Model) -> str:
    chosen = {"algorithm": model.algorithm, **model.settings}
    rows = (
        [_text(name.replace("_", " ")), _text(_setting(value))] for name, value in chosen.items()
    )
    return _table("numbers", ["Setting", "Value"], rows)


def _setting(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return ", ".join(f"{label}: {weight:g}" for label, weight in value.items())
    return "not set" if value is None else str(value)


def _understood(attribute: Attribute) -> str:
    if not attribute.nominal:
        return _KINDS[attribute.kind]
    return f"{counted(len(attribute.values), 'category', 'categories')} {_chips(attribute.values)}"


def _chips(values: tuple[str, ...]) -> str:
    chips = " ".join(f'<span class="chip">{_text(v)}</span>' for v in values[:_MOST_VALUES])
    return f"{chips} …" if len(values) > _MOST_VALUES else chips


def _table(style: str, heads: list[str], rows: Iterable[list[str]]) -> str:
    head = "".join(f'<th scope="col">{text}</th>' for text in heads)
    body = "\n".join(f"<tr><td>{'</td><td>'.join(cells)}</td></tr>" for cells in rows)
    return (
        f'<div class="scroll"><table class="{style}">'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def _note(text: str) -> str:
    return f'<p class="note">{text}</p>'


def _text(text: str) -> str:
    return escape(visible(text))
