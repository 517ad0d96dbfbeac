"""What scikit-learn, a type checker and the command line expect of the package."""

import dataclasses
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import hec
from hec_miners.registry import CLASSIFIERS
from tests.estimators.conftest import ESTIMATORS

pytestmark = pytest.mark.filterwarnings("ignore::hec.HecWarning")


@parametrize_with_checks([kind() for kind in ESTIMATORS])
def test_scikit_learn_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or one of the checks is skipped
    check(estimator)


def test_arguments_are_the_settings(kind):
    defaults = dataclasses.asdict(CLASSIFIERS[kind.algorithm].settings())
    assert defaults.items() <= kind().get_params().items()


def test_importing_is_light():
    heavy = "{'numpy', 'sklearn', 'pyarrow', 'numba', 'zmq'}"
    code = f"import sys, hec; hec.HecError; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_name_exists_and_has_a_type():
    typed = re.findall(r"import (\w+) as \1", Path(hec.__file__).read_text())
    assert sorted(typed) == sorted(hec.__all__)
    assert all(callable(getattr(hec, name)) for name in typed)
    assert not hasattr(hec, "nonsense")


def test_grid_search_in_a_pipeline(numbers):
    pipeline = make_pipeline(StandardScaler(), hec.C45Classifier())
    search = GridSearchCV(pipeline, {"c45classifier__max_depth": np.array([1, 4])}, cv=3)
    assert search.fit(*numbers).best_params_ == {"c45classifier__max_depth": 4}
    assert search.best_score_ > 0.95


def test_boosting_improves_on_a_stump(numbers):
    X, y = numbers[0], numbers[0].sum(axis=1) > 0
    stump = hec.C45Classifier(max_depth=1)
    boosted = AdaBoostClassifier(stump, n_estimators=10).fit(X, y)
    assert boosted.score(X, y) > stump.fit(X, y).score(X, y) + 0.1


def test_cluster_is_used_cloned_and_left_out_of_pickles(numbers):
    local = hec.CBAClassifier().fit(*numbers)
    with hec.local_cluster(workers=1) as cluster:
        remote = clone(hec.CBAClassifier(cluster=cluster)).fit(*numbers)
        assert len(cluster.status()["jobs"]) == 1
        copy = pickle.loads(pickle.dumps(remote))
        assert remote.cluster is cluster
    assert copy.cluster is None
    assert copy.model_.text() == local.model_.text()
    with pytest.warns(hec.HecWarning, match="leaves its cluster behind"):
        copy.fit(*numbers)


def test_notebooks_show_the_model(kind, frame):
    assert "colour" not in kind()._repr_mimebundle_()["text/html"]
    model = kind().fit(frame, "label")
    assert "colour" in model._repr_mimebundle_()["text/html"]
    assert model.export() == model.model_.text()
