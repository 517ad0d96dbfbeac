"""`hec mine`."""

from typing import Any, get_args

import click

from hec.cli.console import Console, verbose_option
from hec.cli.executor_options import Placement, executor_options
from hec.cli.reading_options import reading_options
from hec.mining.formats import Format, Shape
from hec.mining.reading import read_baskets
from hec.mining.results import Mined, write_csv
from hec.output import check_output, replacing
from hec_miners.apriori.patterns import Measure
from hec_miners.apriori.plan import APRIORI
from hec_miners.apriori.settings import DEFAULT_SUPPORT, AprioriSettings
from hec_miners.wording import counted
from hec_readers import ReadOptions


@click.command("mine")
@click.argument("path", metavar="BASKETS")
@click.option("-o", "--output", metavar="FILE", help="Write the CSV to this file.")
@click.option("--itemsets", is_flag=True, help="Give frequent itemsets instead of rules.")
@click.option(
    "--min-support",
    type=float,
    metavar="FRACTION",
    help=f"Share of the baskets that must hold all the items. [{DEFAULT_SUPPORT}]",
)
@click.option("--min-count", type=int, metavar="N", help="The same, as a number of baskets.")
@click.option(
    "--min-confidence",
    type=float,
    default=AprioriSettings.min_confidence,
    metavar="FRACTION",
    help=f"Share of a rule's baskets that it must get right. [{AprioriSettings.min_confidence}]",
)
@click.option("--top", type=int, metavar="K", help="Only the best K. No support is then needed.")
@click.option(
    "--by", type=click.Choice(get_args(Measure)), help="What to rank rules by. [confidence]"
)
@click.option("--consequent", multiple=True, metavar="ITEMS", help="Only rules for these items.")
@click.option("--classes", multiple=True, metavar="ITEMS", help="Group the items under these.")
@click.option("--max-length", type=int, metavar="N", help="Most items in an itemset or whole rule.")
@click.option("--max-consequent", type=int, metavar="N", help="Most items in a consequent. [1]")
@click.option("--closed", is_flag=True, help="Only itemsets with no equally frequent superset.")
@click.option("--maximal", is_flag=True, help="Only itemsets with no frequent superset.")
@click.option(
    "--max-results",
    type=int,
    default=AprioriSettings.max_results,
    metavar="N",
    help=f"Refuse to hold more itemsets or rules. [{AprioriSettings.max_results}]",
)
@click.option(
    "--format",
    "format_",
    type=click.Choice(get_args(Format)),
    help="A basket a line, a row per item, or an ordinary table. [found]",
)
@click.option("--id-column", metavar="COLUMN", help="In a long table, what names the basket.")
@click.option("--item-column", metavar="COLUMN", help="In a long table, what names the item.")
@click.option(
    "--bins",
    type=int,
    default=Shape.bins,
    metavar="N",
    help=f"Intervals for an ordinary table's numbers and dates. [{Shape.bins}]",
)
@reading_options
@executor_options
@verbose_option
def command(
    path: str,
    output: str | None,
    format_: Format | None,
    id_column: str | None,
    item_column: str | None,
    bins: int,
    options: ReadOptions,
    placement: Placement,
    verbose: bool,
    **chosen: Any,
) -> None:
    """Find association rules or frequent itemsets, and write them as CSV.

    BASKETS is a text file with a basket a line and commas or blanks between its items, a long
    table of basket ids and items, an ordinary table, or - for standard input.
    """
    settings, shape = AprioriSettings(**chosen), Shape(format_, id_column, item_column, bins)
    check_output(output, [path], ["csv"])
    with Console(verbose) as console:
        mined = _mine(path, shape, options, settings, placement, console)
        console.outcome(mined.outcome)
    with replacing(output) as stream:
        write_csv(mined.outcome.result, mined.items, settings, stream)
    if output not in (None, "-"):
        found = counted(len(mined.outcome.result), "itemset" if settings.itemsets else "rule")
        click.echo(f"Wrote {found} from {counted(mined.baskets, 'basket')} to {output}.", err=True)


def _mine(
    path: str,
    shape: Shape,
    options: ReadOptions,
    settings: AprioriSettings,
    placement: Placement,
    console: Console,
) -> Mined:
    if placement.engine:
        from hec.engines.baskets import mine_files

        with placement.open_engine() as engine:
            return mine_files(engine, path, shape, options, settings, console.report)
    with placement.executor() as executor:
        with console.phase("reading"):
            baskets = read_baskets(path, shape, options, placement.threads)
        console.notices(baskets.notices)
        outcome = executor.run(APRIORI, settings, baskets.dataset(), console.report)
    return Mined(baskets.items, len(baskets.sizes), outcome)
