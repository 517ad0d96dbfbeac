import functools

import numpy as np
import pyarrow as pa
import pytest

import hec
from hec.model_file import model_bytes

MARKS = [
    pytest.mark.xdist_group("engines"),
    pytest.mark.filterwarnings("ignore::hec.HecWarning", "ignore::FutureWarning"),
]
QuickCPAR = functools.partial(hec.CPARClassifier, min_gain=150)  # in dozens of rounds
MAIN = {"c45": hec.C45Classifier, "cba": hec.CBAClassifier, "cpar": QuickCPAR}


@functools.cache
def loans(rows=6000):
    """Every kind of column, with gaps, unlabelled rows and three columns to set aside."""
    random = np.random.default_rng(rows)

    def gappy(values):
        return pa.array(values, mask=random.random(rows) < 0.03)

    income, debt = random.normal(size=(2, rows))
    region = np.sort(random.choice(["east", "north", "south", "west"], rows))
    risk = income - debt + (region == "north") + random.normal(0, 0.4, rows)
    return pa.table(
        {
            "row": np.arange(rows),
            "income.net": gappy(income.round(1)),
            "debt": gappy(debt),
            "region": gappy(region),
            "owner": random.random(rows) < 0.5,
            "opened": np.datetime64("2020-01-01", "us")
            + random.integers(0, 40, rows) * 86_400_000_000,
            "name": [f"customer {i}" for i in range(rows)],
            "branch": [f"b{i}" for i in random.integers(0, 300, rows)],
            "label": gappy(np.array(["bad", "fair", "good"])[np.digitize(risk, [-0.5, 1])]),
        }
    )


def fitted(estimator, data):
    return model_bytes(estimator.fit(data, "label").model_)


@functools.cache
def local_model(kind, rows=6000):
    return fitted(kind(n_jobs=1), loans(rows))
