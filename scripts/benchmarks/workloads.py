"""The synthetic tables of the benchmarks, in the manner of the HEC4.5 paper."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from sklearn.datasets import make_classification

from hec_miners.arrays import Floats, Ints

_BLOCK_ROWS = 100_000


@dataclass(frozen=True)
class Workload:
    rows: int
    attributes: int
    informative: int = 2
    classes: int = 2
    rounded: bool = True  # to two decimals
    redundant: int = 2
    repeated: int = 0

    def arrays(self) -> tuple[Floats, Ints]:
        X, y = make_classification(
            self.rows,
            self.attributes,
            n_informative=self.informative,
            n_redundant=self.redundant,
            n_repeated=self.repeated,
            n_classes=self.classes,
            random_state=0,
        )
        return np.ascontiguousarray(X.round(2, out=X) if self.rounded else X), y

    def write_csv(self, path: Path) -> Path:
        X, y = self.arrays()
        with path.open("wb") as stream:
            for start in range(0, self.rows, _BLOCK_ROWS):
                rows = slice(start, start + _BLOCK_ROWS)
                block = pa.table({**named_columns(X[rows]), "y": y[rows]})
                pyarrow.csv.write_csv(
                    block, stream, pyarrow.csv.WriteOptions(include_header=start == 0)
                )
        return path


def named_columns(X: Floats) -> dict[str, Floats]:
    return {f"x{j}": np.ascontiguousarray(column) for j, column in enumerate(X.T)}


WORKLOADS = {
    "paper": Workload(1_000_000, 10),
    "precise": Workload(1_000_000, 10, rounded=False),
    "wide": Workload(300_000, 30, informative=5, classes=4),
}
