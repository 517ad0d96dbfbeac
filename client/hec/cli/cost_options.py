"""`--cost` and `--costs`: two ways to write the setting `cost`."""

import csv
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from hec_miners.costs import Cost, checked_cost
from hec_miners.errors import HecError, message_of
from hec_miners.wording import counted, quote

cost_option = click.option(
    "--cost",
    metavar="CLASS=X",
    multiple=True,
    help="What it costs to miss a row of this class; others cost 1. The model then gives the "
    "answer of least expected cost. Repeatable.",
)
costs_option = click.option(
    "--costs",
    metavar="FILE",
    type=click.Path(exists=True, dir_okay=False),
    help="A CSV matrix of costs, with the true classes down and the answers across.",
)

_LAYOUT = "Write the answers across its first line, and start each other line with a true class."


def given_cost(pairs: Sequence[str], path: str | None) -> Cost | None:
    if path is None:
        return _from_pairs(pairs) if pairs else None
    if pairs:
        raise HecError("--cost and --costs both give the costs. Use one of them.")
    try:
        return _from_lines(Path(path).read_text(encoding="utf-8-sig").strip("\n").splitlines(True))
    except UnicodeDecodeError:
        raise HecError(f"{path} is not UTF-8 text. Save the costs as CSV in UTF-8.") from None
    except (HecError, csv.Error) as problem:
        raise HecError(f"{path}: {message_of(problem)}") from None


def _from_pairs(pairs: Sequence[str]) -> Cost:
    parts = [pair.rpartition("=") for pair in pairs]
    for _, sign, figure in parts:
        if not sign:
            raise HecError(f"--cost takes CLASS=X, such as yes=10, not {quote(figure)}.")
    _check_distinct([label.strip() for label, _, _ in parts])
    return checked_cost({label.strip(): _number(figure) for label, _, figure in parts})


def _from_lines(lines: list[str]) -> Cost:
    if len(lines) < 2:
        raise HecError(f"it holds no matrix. {_LAYOUT}")
    delimiter = max(";\t,", key=lines[0].count)
    cells = ([cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter))
    rows = [row for row in cells if any(row)]
    if len(rows) < 2:
        raise HecError(f"it holds no matrix. {_LAYOUT}")
    header, *rows = rows
    answers = header if len(header) == len(rows[0]) - 1 == len(rows) else header[1:]  # as R writes
    _check_distinct(answers)
    _check_distinct([row[0] for row in rows])
    matrix = {}
    for label, *figures in rows:
        if len(figures) != len(answers):
            raise HecError(
                f"the row for {quote(label)} has {counted(len(figures), 'figure')}, but the first "
                f"line names {counted(len(answers), 'answer')}. {_LAYOUT}"
            )
        matrix[label] = dict(zip(answers, map(_number, figures), strict=True))
    if matrix.keys() != set(answers):
        raise HecError(f"its rows and its columns do not name the same classes. {_LAYOUT}")
    return checked_cost(matrix)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise HecError(f"the cost {quote(text)} is not a number such as 10 or 2.5.") from None


def _check_distinct(labels: list[str]) -> None:
    for label, count in Counter(labels).items():
        if count > 1:
            raise HecError(f"the costs name {quote(label)} twice. Give each class once.")
