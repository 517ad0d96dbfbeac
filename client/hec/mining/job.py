"""One mining job, on any executor."""

from collections.abc import Callable
from dataclasses import replace

from hec_miners.apriori.plan import APRIORI
from hec_miners.apriori.result import Mined
from hec_miners.apriori.settings import AprioriSettings
from hec_miners.dataset import even_blocks
from hec_miners.errors import HecError
from hec_miners.seam import Executor, Outcome, Progress
from hec_readers.arrow import Cells
from hec_readers.baskets import Baskets, merge

Report = Callable[[Progress], None] | None


def mine(
    baskets: Baskets,
    settings: AprioriSettings,
    executor: Executor,
    test: Baskets | None = None,
    report: Report = None,
) -> tuple[Outcome[Mined], Cells]:
    """The outcome, and its items in the type that they were given in."""
    if not len(baskets.cells):
        raise HecError("there are no baskets with items in them. Give at least one.")
    blocks = even_blocks(len(baskets))
    if test is not None:
        if not len(test.cells):
            raise HecError("there are no test baskets with items in them. Give at least one.")
        test_blocks = even_blocks(len(test))
        settings = replace(settings, test_blocks=len(test_blocks))
        baskets, blocks = merge([baskets, test]), (*blocks, *test_blocks)
    return executor.run(APRIORI, settings, baskets.dataset(blocks), report), baskets.items
