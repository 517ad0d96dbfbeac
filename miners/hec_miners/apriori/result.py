"""All that a mining job returns."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from hec_miners.apriori.patterns import Patterns
from hec_miners.records import Upgrades

Kind = Literal["itemsets", "rules", "classes"]


def _from_bare_patterns(patterns: dict[str, Any]) -> dict[str, Any]:
    kind = "rules" if np.any(patterns["consequents"]["lengths"]) else "itemsets"
    return {"kind": kind, "items": None, "patterns": patterns, "tested": None}


@dataclass(frozen=True, eq=False)
class Mined:
    kind: Kind
    items: tuple[str, ...] | None  # their names, which a result stored by version 1 lacks
    patterns: Patterns
    tested: Patterns | None  # the same patterns, counted in the test baskets

    upgrades: ClassVar[Upgrades] = {1: _from_bare_patterns}
