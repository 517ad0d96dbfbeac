"""The options that say how to read a table."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import click

from hec_readers import ReadOptions

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def _delimiter(_context: click.Context, _option: click.Parameter, given: str | None) -> str | None:
    if given is None:
        return None
    delimiter = _DELIMITER_NAMES.get(given.lower(), given)
    if len(delimiter.encode()) != 1 or delimiter in '"\r\n\0':
        raise click.BadParameter("give one ASCII character other than a quote, or tab or space.")
    return delimiter


def _columns(flag: str, text: str) -> Callable[..., Any]:
    return click.option(flag, multiple=True, metavar="COLUMNS", help=text)


_OPTIONS = [
    click.option(
        "--delimiter",
        callback=_delimiter,
        metavar="CHAR",
        help="What separates cells. [found: comma, semicolon, tab or bar]",
    ),
    click.option("--encoding", default="utf-8", metavar="NAME", help="Such as cp1252. [utf-8]"),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark. [found]"),
    click.option(
        "--date-order", type=click.Choice(["dmy", "mdy"]), help="For dates like 01/02/2024. [found]"
    ),
    click.option(
        "--skip-rows",
        type=click.IntRange(0),
        default=0,
        metavar="N",
        help="Lines to skip above the header.",
    ),
    click.option(
        "--header/--no-header", default=None, help="Whether the first row names the columns."
    ),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook. [the first]"),
    click.option(
        "--missing", multiple=True, metavar="TEXT", help="A mark for a missing value. Repeatable."
    ),
    _columns("--ignore", "Leave these columns out."),
    _columns("--numeric", "Read as numbers, and keep; other cells are missing."),
    _columns("--categorical", "Read as categories, and keep."),
]

target_option = click.option("--target", metavar="COLUMN", help="The class column. [the last]")


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options. The command receives them as `options`, a ReadOptions."""

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        given = {field.name: arguments.pop(field.name) for field in dataclasses.fields(ReadOptions)}
        command(options=ReadOptions(**given), **arguments)

    for option in reversed(_OPTIONS):
        option(with_options)
    return with_options
