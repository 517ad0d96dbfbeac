"""Association rules or itemsets as a page, to filter and sort."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from hec.exports.html.markup import asset, document
from hec.exports.looks import isolated, visible
from hec_miners.apriori.patterns import Measure, Patterns, Sets
from hec_miners.apriori.result import Mined

_MOST_ROWS = 50_000
_REMARKS = {
    "itemsets": "Sets of items that many baskets have.",
    "rules": "Baskets with the items under “If” tend to have those under “Then”.",
    "classes": "Baskets with the item under “If” tend to be of the class under “Then”.",
}


def mined_page(mined: Mined, items: Sequence[str]) -> str:
    patterns, of_sets = mined.patterns, mined.kind == "itemsets"
    noun, remark = "itemset" if of_sets else "rule", _REMARKS[mined.kind]
    by: Measure = "support" if of_sets else "leverage"
    rows = np.sort(np.argsort(-patterns.measure(by), kind="stable")[:_MOST_ROWS])
    if len(rows) < len(patterns):
        remark += (
            f" This page holds the {len(rows):,} of greatest {by}, out of {len(patterns):,}."
            " A CSV or Parquet file holds them all."
        )
    shown = patterns.take(rows)
    used = np.union1d(shown.antecedents.items, shown.consequents.items)
    sides = shown.antecedents, shown.consequents
    figures = {"baskets": patterns.baskets, f"{noun}s": len(patterns)}
    if mined.tested is not None:
        figures["test baskets"] = mined.tested.baskets
    title = "Frequent itemsets" if of_sets else "Association rules"
    return document(
        title=title,
        kind=title,
        heading="What goes together",
        figures={name: f"{count:,}" for name, count in figures.items()},
        sections=[asset("sheet.html", title=f"{noun.title()}s", remark=remark)],
        data={
            "noun": noun,
            "items": {item: isolated(visible(items[item])) for item in used.tolist()},
            "sides": list(map(_lists, sides)),
            "mined": _counts(shown),
            "tested": None if mined.tested is None else _counts(mined.tested.take(rows)),
        },
        scripts=["mined"],
    )


def _lists(sets: Sets) -> list[list[int]]:
    return [sets.items[start:stop].tolist() for start, stop in pairwise(sets.offsets())]


def _counts(patterns: Patterns) -> dict[str, Any]:
    return {
        "baskets": int(patterns.baskets),
        "both": patterns.counts.tolist(),
        "left": patterns.antecedent_counts.tolist(),
        "right": patterns.consequent_counts.tolist(),
    }
