import numpy as np
import pytest

import hec
from hec_miners.registry import CLASSIFIERS

ESTIMATORS = [getattr(hec, name) for name in hec.__all__ if name.endswith("Classifier")]


@pytest.fixture(params=ESTIMATORS, ids=lambda kind: kind.algorithm)
def kind(request):
    assert {estimator.algorithm for estimator in ESTIMATORS} == set(CLASSIFIERS)
    return request.param


@pytest.fixture
def frame():
    """Text, categories, dates and gaps, with an identifier first and the class last."""
    pd = pytest.importorskip("pandas")
    rng, rows = np.random.default_rng(0), 300
    table = pd.DataFrame(
        {
            "id": np.arange(rows),
            "size": rng.normal(size=rows).round(2),
            "colour": rng.choice(["red", "green", "blue"], rows),
            "shop": pd.Categorical(rng.choice(["north", "south"], rows)),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 90, rows), "D"),
        }
    )
    late = table["day"] > "2024-03-10"
    table["label"] = np.where(late, "c", np.where(table["colour"] == "red", "a", "b"))
    table.loc[table["size"] > 1, "label"] = "a"
    table.loc[::17, "size"] = np.nan
    table.loc[::23, "colour"] = None
    return table


@pytest.fixture
def numbers():
    X = np.random.default_rng(1).normal(size=(200, 4)).round(2)
    return X, (X[:, 1] > 0).astype(int) + (X[:, 3] > 0.5)
