"""Every algorithm and task that an executor will run. A name from a peer is looked up only here."""

from typing import Any

from hec_miners.apriori.plan import APRIORI
from hec_miners.c45.plan import C45
from hec_miners.cba.plan import CBA
from hec_miners.cba2.plan import CBA2
from hec_miners.cmar.plan import CMAR
from hec_miners.cpar.plan import CPAR
from hec_miners.id3.plan import ID3
from hec_miners.model import Model
from hec_miners.oner.plan import ONER
from hec_miners.ripper.plan import RIPPER
from hec_miners.seam import Algorithm, Task

_ALL: tuple[Algorithm[Any, Any], ...] = (C45, ID3, ONER, CBA, CBA2, CPAR, CMAR, RIPPER, APRIORI)

ALGORITHMS = {algorithm.name: algorithm for algorithm in _ALL}
CLASSIFIERS = {name: a for name, a in ALGORITHMS.items() if issubclass(a.result, Model)}
TASKS: dict[str, type[Task[Any]]] = {task.kind: task for a in _ALL for task in a.tasks}
