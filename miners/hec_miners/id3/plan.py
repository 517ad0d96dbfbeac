"""ID3's settings and plan."""

from dataclasses import dataclass

from hec_miners.costs import ClassifierSettings
from hec_miners.id3.growth import Growth
from hec_miners.id3.sketch import model_tree
from hec_miners.id3.tasks import CollectRows, CountBranches, FinishNodes
from hec_miners.records import to_plain
from hec_miners.rules.counts import TASKS, take_census
from hec_miners.seam import Algorithm, Context, Plan
from hec_miners.settings import check_count, setting
from hec_miners.trees.model import TreeModel


@dataclass(frozen=True)
class ID3Settings(ClassifierSettings):
    max_depth: int | None = setting(None, "Most tests on a path from the root.")

    def __post_init__(self) -> None:
        if self.max_depth is not None:
            check_count("max_depth", self.max_depth)


def plan(context: Context, settings: ID3Settings) -> Plan[TreeModel]:
    census = yield from take_census(context)
    items, columns = census.items, len(census.items.attributes)
    sketch = yield from Growth(context, census).sketch(min(columns, settings.max_depth or columns))
    tree = model_tree(sketch, items)
    leaves_decide = census.complete.issuperset(tree.tested_attributes())
    return TreeModel("id3", to_plain(settings), items.schema, tree, leaves_decide=leaves_decide)


ID3 = Algorithm(
    "id3", ID3Settings, plan, TreeModel, (*TASKS, CountBranches, CollectRows, FinishNodes)
)
