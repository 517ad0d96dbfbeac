"""`hec generate`."""

from collections.abc import Callable
from typing import Any

import click

from hec.generate.baskets import BasketRecipe, basket_chunks
from hec.generate.table import TableRecipe, table_chunks
from hec.output import check_output, replacing
from hec.spreadsheet import TABLE_FORMATS, write_tables


def _count(flag: str, default: int, low: int, high: int | None, text: str) -> Callable[..., Any]:
    kind = click.IntRange(low, high)
    return click.option(flag, type=kind, default=default, show_default=True, metavar="N", help=text)


def _noise(default: float, text: str) -> Callable[..., Any]:
    kind = click.FloatRange(0, 1)
    return click.option(
        "--noise", type=kind, default=default, show_default=True, metavar="FRACTION", help=text
    )


def _numbers(_context: click.Context, _option: click.Parameter, given: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, given.split(","))) if given else ()
    except ValueError:
        raise click.BadParameter("give numbers with commas between, such as 0.9,0.1.") from None


_SEED = _count("--seed", 0, 0, None, "The same seed and options give the same file.")


@click.group("generate")
def command() -> None:
    """Write seeded synthetic data. A file may be larger than memory."""


@command.command()
@click.option(
    "-o", "--output", metavar="FILE", help="A .csv, .tsv, .csv.gz or .parquet file to write."
)
@_count("--rows", 10_000, 1, None, "Rows to write.")
@_count("--attributes", 10, 2, 10_000, "Columns other than the class.")
@_count("--informative", 2, 2, 100, "Attributes that the classes differ in.")
@_count("--redundant", 2, 0, None, "Attributes that are sums of informative ones.")
@_count("--repeated", 0, 0, None, "Attributes that are copies of those.")
@_count("--classes", 2, 2, 1000, "Values of the class.")
@click.option("--weights", default="", callback=_numbers, metavar="A,B", help="Class shares.")
@_noise(0.01, "Share of the rows that get a class at random.")
@_count("--decimals", 2, 0, 15, "Decimal places to round to.")
@_SEED
def table(output: str | None, **recipe: Any) -> None:
    """A numeric table whose classes are Gaussian clusters."""
    form, chunks = check_output(output, [], TABLE_FORMATS), table_chunks(TableRecipe(**recipe))
    with replacing(output) as stream:
        write_tables(chunks, form, stream)


@command.command()
@click.option("-o", "--output", metavar="FILE", help="A text or .gz file to write.")
@_count("--baskets", 10_000, 1, None, "Lines to write.")
@_count("--classes", 4, 2, 1000, "Class items, named class1, class2 and so on.")
@_count("--items", 12, 1, 1000, "Items that belong to each class.")
@_count("--length", 5, 1, 10_000, "Items drawn for a basket, on average.")
@_noise(0.2, "Share of the draws that come from another class.")
@_SEED
def baskets(output: str | None, **recipe: Any) -> None:
    """Baskets that each hold a class item, mostly items of that class, and the item `all`."""
    check_output(output, [], ["csv"])
    with replacing(output) as stream:
        for chunk in basket_chunks(BasketRecipe(**recipe)):
            stream.write(chunk)
