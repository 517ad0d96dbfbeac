"""Every algorithm and task that an executor will run. A name from a peer is looked up only here."""

from typing import Any

from hec_miners.apriori.plan import APRIORI
from hec_miners.c45.plan import C45
from hec_miners.cba.plan import CBA
from hec_miners.cba2.plan import CBA2
from hec_miners.cmar.plan import CMAR
from hec_miners.compact.plan import COMPACT
from hec_miners.costs import with_costs
from hec_miners.cpar.plan import CPAR
from hec_miners.id3.plan import ID3
from hec_miners.oner.plan import ONER
from hec_miners.ripper.plan import RIPPER
from hec_miners.seam import Algorithm, Task

_CLASSIFIERS: tuple[Algorithm[Any, Any], ...] = (
    *(C45, COMPACT, ID3),
    *(ONER, CBA, CBA2, CPAR, CMAR, RIPPER),
)

CLASSIFIERS = {algorithm.name: with_costs(algorithm) for algorithm in _CLASSIFIERS}
ALGORITHMS: dict[str, Algorithm[Any, Any]] = {**CLASSIFIERS, APRIORI.name: APRIORI}
TASKS: dict[str, type[Task[Any]]] = {t.kind: t for a in ALGORITHMS.values() for t in a.tasks}
