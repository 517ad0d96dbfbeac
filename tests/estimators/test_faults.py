"""What Python users hand to an estimator, beyond a clean frame."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import hec
from hec.model_file import model_bytes

pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("error::hec.HecWarning")

FAULTS = Path(__file__).parents[1] / "readers" / "faults"
LOANS = FAULTS / "loans.csv"


def fitted(X, y, **arguments):
    return hec.C45Classifier(n_jobs=1, **arguments).fit(X, y)


@pytest.mark.parametrize("kind", ["path", "text", "query", "lazy"])
def test_a_path_a_query_and_a_lazy_frame(kind):
    X = {
        "path": lambda: LOANS,
        "text": lambda: str(LOANS),
        "query": lambda: pytest.importorskip("duckdb").read_csv(
            str(LOANS), dtype={"member": "TEXT"}
        ),
        "lazy": lambda: pytest.importorskip("polars").scan_csv(LOANS),
    }[kind]()
    frame, model = pd.read_csv(LOANS), fitted(X, "risk")
    assert model_bytes(model.model_) == model_bytes(fitted(frame, "risk").model_)
    assert model.predict(X).tolist() == frame.risk.tolist() and model.score(X, "risk") == 1


def test_the_types_of_polars_that_arrow_lacks():
    pl = pytest.importorskip("polars")
    odd = pl.DataFrame(
        [
            pl.Series("n", [1, 2, 3, 4] * 15, pl.Int128),
            pl.Series("word", ["a", "b", "c"] * 20, pl.Object),
        ]
    )
    plain = {name: odd[name].to_list() for name in odd.columns}
    y = [int(n > 2 or word == "a") for n, word in zip(*plain.values(), strict=True)]
    model = fitted(odd, pl.Series(y, dtype=pl.Int128))
    assert model_bytes(model.model_) == model_bytes(fitted(plain, y).model_)
    assert model.predict(odd).tolist() == y


def test_booleans_and_their_numbers_are_the_same():
    flags = pd.read_csv(FAULTS / "flags.csv")
    X = flags[["autopay", "months"]]
    model = fitted(X, flags.left)
    assert len(set(model.predict(X))) == 2
    assert model.predict(X.astype(float)).tolist() == model.predict(X).tolist()
    assert fitted(X.astype(int), flags.left).predict(X).tolist() == model.predict(X).tolist()


def test_float32_is_its_decimal_in_arrays_and_frames():
    rates = pd.read_csv(FAULTS / "rates.csv")
    X, y = rates.iloc[:, :1], rates.iloc[:, -1]
    for wide in X, X.to_numpy():
        narrow, model = wide.astype("float32"), fitted(wide, y)
        assert model.score(narrow, y) == 1
        assert model_bytes(fitted(narrow, y).model_) == model_bytes(model.model_)


def test_labels_mean_the_same_in_fit_and_score():
    loans = pd.read_csv(LOANS)
    padded = loans.assign(risk=loans.risk.where(loans.index % 2 == 1, loans.risk + " "))
    assert fitted(padded, "risk").score(padded, "risk") == 1
    X, high = loans.drop(columns="risk"), loans.risk == "high"
    marked = high.astype(float).where(loans.index >= 10, -999.0)
    with pytest.warns(hec.HecWarning, match="skipped 10 rows"):
        model = fitted(X, marked, missing=-999)
    assert model.classes_.tolist() == [0, 1]
    assert model.score(X, marked) == model.score(X, high) == model.score(X, high * 1) == 1


def test_columns_that_cannot_be_matched_by_name():
    loans = pd.read_csv(LOANS)
    with pytest.raises(hec.HecError, match="duplicate"):
        fitted(loans, "risk").score(pd.concat([loans, loans[["income"]]], axis=1), "risk")
    X = loans.drop(columns="risk")
    with pytest.warns(hec.HecWarning, match="taken in order"):
        fitted(X.to_numpy(), loans.risk).predict(X)


def test_a_column_of_new_values_stops_unless_that_is_allowed():
    loans = pd.read_csv(LOANS)
    model, new = fitted(loans, "risk"), loans.assign(member="Y")
    with pytest.raises(hec.HecError, match="allow_unseen=True"):
        model.predict(new)
    with pytest.warns(hec.HecWarning, match="unseen"):
        assert len(model.set_params(allow_unseen=True).predict(new)) == len(new)


def test_a_fold_may_lack_a_class_that_has_a_cost():
    tickets = pd.read_csv(FAULTS / "tickets.csv")
    model = hec.CompactTreeClassifier(cost={"sued": 10}, n_jobs=1)
    with pytest.warns(hec.HecWarning, match="the costs name 'sued'"):
        scores = cross_val_score(
            model, tickets[["wait", "tier"]], tickets.outcome, cv=TimeSeriesSplit(4)
        )
    assert np.isfinite(scores).all()


def test_weights_far_from_one():
    survey = pd.read_csv(FAULTS / "survey.csv")

    def leaves(weights):
        X = survey[["age", "q1", "q2"]]
        return hec.C45Classifier(n_jobs=1).fit(X, survey.votes, weights).get_n_leaves()

    shares = survey.weight / survey.weight.sum()
    assert leaves(shares) == leaves(shares * len(survey)) == 2
    with pytest.warns(hec.HecWarning, match="divided by their mean"):
        assert leaves(shares * 1.001) == 2
    with pytest.warns(hec.HecWarning, match="hardly pruned"):
        leaves(survey.weight)


def test_a_series_of_class_weights_and_a_sparse_encoder():
    claims = pd.read_csv(FAULTS / "claims.csv")
    weights = len(claims) / claims.staged.value_counts()
    models = (fitted(claims, "staged", class_weight=w).model_ for w in (weights, dict(weights)))
    assert len(set(map(model_bytes, models))) == 1
    with pytest.raises(hec.HecError, match="sparse_output=False"):
        make_pipeline(OneHotEncoder(), hec.C45Classifier()).fit(claims[["route"]], claims.staged)


def test_compare_uses_weights_or_stops():
    tables, trees = [FAULTS / "weighted.arff"], {"c45": hec.C45Classifier(n_jobs=1)}
    for other in hec.OneRClassifier(), KNeighborsClassifier():
        with pytest.raises(hec.HecError, match="other takes none"):
            hec.compare(tables, trees | {"other": other}, folds=2)
    trees["stump"] = hec.C45Classifier(max_depth=1, n_jobs=1)
    with pytest.warns(hec.HecWarning):
        weighted = hec.compare(tables, trees, folds=2).results[0][0]
    unweighted = hec.compare(tables, trees, folds=2, weights=False).results[0][0]
    assert weighted.brier > unweighted.brier  # the heavy rows are the exceptions


@pytest.mark.parametrize("cut", [3, 7])  # float32 has 0.3 too high, and 0.7 too low
def test_float32_and_its_cast_to_float64_fall_on_one_side(cut):
    tenths = np.arange(60) % 10
    narrow, y = (tenths / 10).astype(np.float32).reshape(-1, 1), tenths > cut
    cast = narrow.astype(np.float64)
    assert fitted(narrow, y).score(cast, y) == fitted(cast, y).score(narrow, y) == 1
    assert (cast == narrow).all()  # the user's array is as it was


def test_several_paths_a_dataset_and_a_query_that_has_run():
    duckdb, dataset = pytest.importorskip("duckdb"), pytest.importorskip("pyarrow.dataset")
    query = duckdb.connect().execute("SELECT * FROM read_csv(?, all_varchar=true)", [str(LOANS)])
    for X in ([LOANS], dataset.dataset(LOANS, format="csv"), query):
        assert fitted(X, "risk").export() == fitted(LOANS, "risk").export()
