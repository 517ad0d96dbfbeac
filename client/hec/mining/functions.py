"""Mining from Python."""

import dataclasses
import warnings
from collections.abc import Iterable
from typing import Any

from hec.engines import is_spread, refuse_cluster
from hec.mining.formats import Shape
from hec.mining.reading import read_baskets
from hec.mining.results import to_table
from hec_miners.apriori.patterns import Measure
from hec_miners.apriori.plan import APRIORI
from hec_miners.apriori.settings import AprioriSettings
from hec_miners.seam import Executor
from hec_miners.settings import check_count
from hec_miners.threads import Threads
from hec_readers import ReadOptions


def frequent_itemsets(
    baskets: Any,
    *,
    min_support: float | None = None,
    min_count: int | None = None,
    max_length: int | None = None,
    closed: bool = False,
    maximal: bool = False,
    top: int | None = None,
    max_results: int = AprioriSettings.max_results,
    n_jobs: int | None = None,
    cluster: Executor | None = None,
    **reading: Any,
) -> Any:
    """A pyarrow Table of `items`, `count` and `support`, the most frequent first.

    `baskets` is a file's path, a list of lists of items, or a data frame; one of Spark or Dask
    is mined on its engine. The other arguments are the options of `hec mine`; those for reading,
    such as `format`, `id_column`, `item_column` and `delimiter`, go in `reading`. With no threshold
    and no `top`, the support is 0.01.
    """
    settings = AprioriSettings(
        min_support,
        min_count,
        itemsets=True,
        max_length=max_length,
        closed=closed,
        maximal=maximal,
        top=top,
        max_results=max_results,
    )
    return _mine(baskets, settings, n_jobs, cluster, reading)


def association_rules(
    baskets: Any,
    *,
    min_support: float | None = None,
    min_count: int | None = None,
    min_confidence: float = AprioriSettings.min_confidence,
    max_length: int | None = None,
    max_consequent: int | None = None,
    consequent: Any = None,
    classes: Any = None,
    closed: bool = False,
    maximal: bool = False,
    top: int | None = None,
    by: Measure | None = None,
    max_results: int = AprioriSettings.max_results,
    n_jobs: int | None = None,
    cluster: Executor | None = None,
    **reading: Any,
) -> Any:
    """A pyarrow Table of `antecedent`, `consequent`, `count` and five measures, the best first.

    The arguments are as for `frequent_itemsets`. `consequent` and `classes` take one item or
    several; with `classes`, the first two columns are `class` and `item`.
    """
    settings = AprioriSettings(
        min_support,
        min_count,
        min_confidence,
        max_length=max_length,
        max_consequent=max_consequent,
        consequent=_texts(consequent),
        classes=_texts(classes),
        closed=closed,
        maximal=maximal,
        top=top,
        by=by,
        max_results=max_results,
    )
    return _mine(baskets, settings, n_jobs, cluster, reading)


def _mine(
    data: Any,
    settings: AprioriSettings,
    n_jobs: int | None,
    cluster: Executor | None,
    reading: dict[str, Any],
) -> Any:
    threads = None if n_jobs == -1 else n_jobs
    if threads is not None:
        check_count("n_jobs", threads)
    shape = Shape(
        **{f.name: reading.pop(f.name) for f in dataclasses.fields(Shape) if f.name in reading}
    )
    for name in reading.keys() & {"missing", "ignore", "numeric", "categorical"}:
        reading[name] = _texts(reading[name])
    if is_spread(data):
        from hec.engines.baskets import mine_frame

        refuse_cluster(cluster)
        mined = mine_frame(data, shape, ReadOptions(**reading), settings)
        items, outcome, notices = mined.items, mined.outcome, mined.outcome.notices
    else:
        baskets = read_baskets(data, shape, ReadOptions(**reading), threads)
        outcome = (cluster or Threads(threads)).run(APRIORI, settings, baskets.dataset())
        items, notices = baskets.items, (*baskets.notices, *outcome.notices)
    for notice in notices:
        warnings.warn(notice, stacklevel=3)
    return to_table(outcome.result, items, settings)


def _texts(given: Any) -> tuple[str, ...]:
    if given is None:
        return ()
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return tuple(map(str, given if several else [given]))
