"""What all estimators share: the way from the user's data to a training job, and back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from hec.engines import engine_of, hosting_frame, is_distributed
from hec.estimators import arguments
from hec.estimators.features import Features, rereadable, split_target
from hec.estimators.labels import (
    Labels,
    given_labels,
    label_column,
    labelled_rows,
    parsed_labels,
    typed_labels,
)
from hec.estimators.messages import warn
from hec.model_file import load_model, save_model
from hec_jobs.request import Learner
from hec_jobs.survey import Questions
from hec_jobs.tables import JobTable, UnreadTable, submit
from hec_jobs.training import TRAIN, Training
from hec_miners.arrays import Array, Floats, Ints
from hec_miners.dataset import Dataset
from hec_miners.errors import HecError
from hec_miners.model import Model
from hec_miners.registry import CLASSIFIERS
from hec_miners.seam import Executor
from hec_miners.settings import meaning_of
from hec_miners.threads import Threads
from hec_miners.trees.contributions import contributions, node_probabilities
from hec_miners.trees.model import TreeModel
from hec_miners.wording import as_argument, spelt
from hec_readers import Reading, ReadOptions, memory_matrix, memory_table
from hec_readers.formats.frames import column_cells
from hec_readers.parts.files import OnWorkers
from hec_system.files import PathLike


@dataclass(frozen=True)
class _Input:
    """The user's data, ready for a job."""

    executor: Executor
    table: JobTable
    datasets: list[Dataset]
    features: Features | None  # None if only the workers know the columns
    labels: Callable[[Sequence[str]], Labels]  # in the user's type, for the classes' texts
    texts: dict[Any, str] = field(default_factory=dict)  # the other way, if known before the job


_BY_ALGORITHM: dict[str, type["Classifier"]] = {}
_SMALL_WEIGHT = 0.1
_SMALL_WEIGHTS = (
    "a weight is a number of cases, and these are all small, so the tree may stop early. "
    "Divide them by their mean."
)
_CLUSTER_LEFT_BEHIND = (
    "this estimator was pickled, which leaves its cluster behind, so it trained on this machine. "
    "Set `cluster` again, or run a search with joblib's threading backend."
)


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass names its `algorithm`. It takes these arguments, and that algorithm's settings."""

    algorithm: ClassVar[str]
    _cluster_left_behind: ClassVar[bool] = False

    ignore: arguments.Columns = None
    numeric: arguments.Columns = None
    categorical: arguments.Columns = None
    missing: arguments.Marks = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    n_jobs: int | None = None
    cluster: Executor | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "algorithm" in vars(cls):
            _BY_ALGORITHM.setdefault(cls.algorithm, cls)
            _take_settings(cls)

    def fit(self, X: Any, y: Any) -> Self:
        """`y` holds the labels, or names the column of `X` that does.

        A Spark or Dask DataFrame is trained on by its engine. For such a frame, `predict`,
        `predict_proba` and `explain` return it with the columns that `hec predict` would write.
        `X` may also be `hec.on_workers(path)`, for files that a cluster's workers read.
        """
        return self._fit(X, y)

    def predict(self, X: Any) -> Any:
        """Each row's class, in the type of the labels that were fitted."""
        if is_distributed(X):
            check_is_fitted(self)
            return self._with(X, {"prediction": self.classes_}, lambda part: [self.predict(part)])
        matrix = self._matrix(X)
        return self._labels.values.take(self.model_.predict(matrix))

    def predict_proba(self, X: Any) -> Any:
        """A row per row, and a column for each of `classes_`."""
        if is_distributed(X):
            check_is_fitted(self)
            examples = {
                f"p_{self.model_.schema.classes[c]}": np.zeros(1) for c in self._labels.order
            }
            return self._with(X, examples, lambda part: self.predict_proba(part).T)
        matrix = self._matrix(X)
        return self.model_.probabilities(matrix).take(self._labels.order, axis=1)

    def explain(self, X: Any) -> Any:
        """For each row, the path or the rules that decided it, as text."""
        if is_distributed(X):
            examples = {"explanation": np.array([""], object)}
            return self._with(X, examples, lambda part: [self.explain(part)])
        matrix = self._matrix(X)
        positions, reasons = self.model_.explain(matrix)
        return np.array(reasons, object)[positions]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. As in `fit`, `y` may name a column, and rows with no label are skipped."""
        if is_distributed(X):
            _check_distributed(y, sample_weight)
            name = "hec: is right"  # which no frame has
            right = self._with(X, {name: np.zeros(1)}, lambda part: [self._is_right(part, y)])
            return engine_of(X).mean(right, name)
        features, labels = split_target(rereadable(X), y)
        labels, predicted = label_column(labels), self.predict(features)
        if len(labels) != len(predicted):
            raise HecError(f"X has {len(predicted):,} rows, but y has {len(labels):,} labels.")
        rows, true = labelled_rows(labels, self.model_.schema.missing)
        weights = None if sample_weight is None else np.asarray(sample_weight, float)[rows]
        right = predicted[rows] == true
        if not right.any() and isinstance(true[0], str) != isinstance(predicted[0], str):
            raise HecError(
                f"y has labels such as {true[0]!r}, but the model's are such as {predicted[0]!r}. "
                "Give labels of the type that was fitted."
            )
        return float(np.average(right, weights=weights))

    def export(self, format: str = "text", **options: Any) -> str:
        """The model in one of the formats of `hec show`, with that command's options."""
        from hec.exports import export

        check_is_fitted(self)
        return export(self.model_, format, **options)

    def save(self, path: PathLike) -> None:
        """Write the file that `hec train -o` would write."""
        check_is_fitted(self)
        save_model(self.model_, path)

    def _fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        with self._input(X, y, sample_weight) as given:
            learner = Learner(self.algorithm, self._settings(given))
            request = Training(f"fit {type(self).__name__}", given.table, learner)
            outcome = given.executor.run(TRAIN, request, given.datasets)
        model, notices = outcome.result.model, list(outcome.notices)
        if self._cluster_left_behind and self.cluster is None:
            notices.append(_CLUSTER_LEFT_BEHIND)
        labels = given.labels(model.schema.classes)
        if isinstance(by_label := getattr(self, "class_weight", None), dict):
            arguments.check_class_weights(by_label, labels)
        features = given.features or Features.of_schema(model.schema)
        self._adopt(model, features, labels, [spelt(notice, as_argument) for notice in notices])
        warn(notices)
        return self

    @contextmanager
    def _input(self, X: Any, y: Any, sample_weight: Any) -> Iterator[_Input]:
        threads = arguments.thread_count(self.n_jobs)
        if isinstance(X, OnWorkers):
            _check_distributed(y or "", sample_weight)
            if self.cluster is None:
                raise HecError("`hec.on_workers` names files on a cluster. Give `cluster` too.")
            table = UnreadTable(X, self._fit_options(None) or ReadOptions(), y)
            yield _Input(self._executor(threads), table, [], None, parsed_labels)
        elif is_distributed(X):
            _check_distributed(y, sample_weight)
            features, column = split_target(engine_of(X).example(X), y)
            given, kind = Features.of(features), column_cells(column).type
            with hosting_frame(X, self.cluster) as (driver, partitions):
                table = UnreadTable(partitions, self._fit_options(given) or ReadOptions(), y)
                yield _Input(driver, table, [], given, lambda texts: typed_labels(texts, kind))
        else:
            executor, datasets = self._executor(threads), list[Dataset]()
            X, y = rereadable(X), y if isinstance(y, str) else label_column(y)
            features, column = split_target(X, y)
            given = Features.of(features)
            reading = memory_table(X, y, self._fit_options(given), threads)
            labels = given_labels(column, reading.table)
            if sample_weight is not None:
                reading = _weighted(reading, sample_weight)
            submitted = submit(reading, Questions(), datasets, threads)
            texts = dict(zip(labels.values.tolist(), reading.table.schema.classes, strict=True))
            yield _Input(executor, submitted, datasets, given, lambda _: labels, texts)

    def _fit_options(self, given: Features | None) -> ReadOptions | None:
        names = given.names if given else []
        return self._read_options(
            ignore=arguments.column_names("ignore", self.ignore, names),
            numeric=arguments.column_names("numeric", self.numeric, names),
            categorical=arguments.column_names("categorical", self.categorical, names),
        )

    def _with(self, X: Any, examples: dict[str, Array], columns: Callable[[Any], Any]) -> Any:
        """A Spark or Dask frame with more columns, which each of its parts computes."""
        self._matrix({str(name): [None] for name in X.columns})  # a lacking column fails now
        if taken := [name for name in examples if name in list(X.columns)]:
            raise HecError(
                f"the frame already has a column {taken[0]!r}, which hec writes too. "
                "Rename or drop it first."
            )
        return engine_of(X).with_columns(
            X, lambda part: dict(zip(examples, columns(part), strict=True)), examples
        )

    def _is_right(self, X: Any, y: str) -> Floats:
        features, labels = split_target(rereadable(X), y)
        given = np.array(column_cells(labels).to_pylist(), object)
        return np.asarray(self.predict(features) == given, np.float64)

    def _settings(self, given: _Input) -> Any:
        parameters = self.get_params(deep=False)
        if isinstance(by_label := parameters.get("class_weight"), dict):
            parameters["class_weight"] = arguments.class_weights(by_label, given.texts)
        if parameters["cost"] is not None:
            parameters["cost"] = arguments.costs(parameters["cost"], given.texts)
        return arguments.settings_from(CLASSIFIERS[self.algorithm].settings, parameters)

    def _executor(self, threads: int) -> Executor:
        if self.cluster is None:
            return Threads(threads)
        if not hasattr(self.cluster, "run"):
            raise HecError(
                "cluster must be what hec.connect or hec.local_cluster returns, "
                f"not {self.cluster!r}."
            )
        return self.cluster

    def _read_options(self, **columns: Any) -> ReadOptions | None:
        """None if all are the defaults, which lets an array take the readers' quickest way."""
        options = ReadOptions(
            missing=arguments.marks(self.missing),
            decimal=self.decimal,
            date_order=self.date_order,
            **columns,
        )
        return None if options == ReadOptions() else options

    def _adopt(self, model: Model, features: Features, labels: Labels, notices: list[str]) -> None:
        self.model_, self.notices_ = model, notices
        self._features, self._labels = features, labels
        self.classes_ = labels.values[labels.order]
        self.n_features_in_ = len(features.names)
        self.__dict__.pop("feature_names_in_", None)
        if features.named:
            self.feature_names_in_ = np.array(features.names, object)

    def _matrix(self, X: Any) -> Floats:
        check_is_fitted(self)
        model, names = self.model_, self._features.names
        X = self._features.aligned(rereadable(X), type(self).__name__)
        numeric = arguments.column_names("numeric", self.numeric, names)
        if numeric:  # an unused column may be absent, and the model knows those that it was told of
            used = {model.schema.attributes[j].name for j in model.used_attributes()}
            numeric = tuple(n for n in numeric if n in used and n not in model.schema.numeric)
        matrix, notices = memory_matrix(X, model, names, self._read_options(numeric=numeric))
        warn(notices)
        return matrix

    def __getstate__(self) -> dict[str, Any]:
        """A connection cannot be pickled, and a model must open where there is no cluster."""
        state = dict(super().__getstate__())
        if self.cluster is not None:
            state.update(cluster=None, _cluster_left_behind=True)
        return state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _repr_html_(self) -> str:
        """A notebook shows a fitted estimator's model, and otherwise scikit-learn's diagram."""
        from sklearn.utils import estimator_html_repr

        from hec.exports import notebook_html

        fitted = hasattr(self, "model_")
        return notebook_html(self.model_) if fitted else str(estimator_html_repr(self))

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}


_with_constructor = dataclass(kw_only=True, repr=False, eq=False)
_with_constructor(Classifier)


def _take_settings(estimator: type[Classifier]) -> None:
    """Give the constructor an argument for each setting, as scikit-learn reads its signature."""
    settings = fields(CLASSIFIERS[estimator.algorithm].settings)
    for setting in settings:
        estimator.__annotations__[setting.name] = setting.type
        setattr(estimator, setting.name, setting.default)
    meanings = "".join(f"\n{setting.name}: {meaning_of(setting)}" for setting in settings)
    estimator.__doc__ = f"{estimator.__doc__}\n{meanings}"
    _with_constructor(estimator)


class TreeClassifier(Classifier):
    """A tree also tells of its shape, and of what each column does."""

    model_: TreeModel

    @property
    def feature_importances_(self) -> Floats:
        """Each given column's share of the class entropy that the tree's tests remove."""
        check_is_fitted(self)
        names = (attribute.name for attribute in self.model_.schema.attributes)
        shares = dict(zip(names, self.model_.importances(), strict=True))
        return np.array([shares.get(name, 0.0) for name in self._features.names])

    @property
    def class_prior_(self) -> Floats:
        """The probabilities at the root, for each of `classes_`."""
        check_is_fitted(self)
        return node_probabilities(self.model_, 0)[self._labels.order]

    def contributions(self, X: Any) -> Floats:
        """What each given column adds to `class_prior_`, by row, column and class.

        `class_prior_ + contributions(X).sum(axis=1)` is `predict_proba(X)`.
        """
        matrix, places = self._local_matrix(X), {n: j for j, n in enumerate(self._features.names)}
        by_column = np.zeros((len(matrix), len(places), len(self.classes_)))
        learnt = [places[attribute.name] for attribute in self.model_.schema.attributes]
        by_column[:, learnt] = contributions(self.model_, matrix)[:, :, self._labels.order]
        return by_column

    def apply(self, X: Any) -> Ints:
        """Each row's leaf, as its place among all nodes, depth first from 0 at the root.

        Where C4.5 or ID3 shares a row with a gap among branches, it is the node that does so.
        """
        matrix = self._local_matrix(X)
        return self.model_.descend(matrix)

    def get_n_leaves(self) -> int:
        check_is_fitted(self)
        return self.model_.size()["leaves"]

    def get_depth(self) -> int:
        """The most tests on a path from the root."""
        check_is_fitted(self)
        return self.model_.size()["depth"]

    def _local_matrix(self, X: Any) -> Floats:
        if is_distributed(X):
            raise HecError("this needs rows in memory. Collect some rows of the frame first.")
        return self._matrix(X)


class WeightedTreeClassifier(TreeClassifier):
    """A tree whose algorithm takes weights."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`y` holds the labels, or names the column that does. A row of weight 2 counts twice."""
        return self._fit(X, y, sample_weight)


def _weighted(reading: Reading, sample_weight: Any) -> Reading:
    weights = arguments.row_weights(sample_weight, reading.table.rows)
    if weights.max() < _SMALL_WEIGHT:
        reading = replace(reading, notices=(*reading.notices, _SMALL_WEIGHTS))
    return replace(reading, table=replace(reading.table, weights=weights))


def _check_distributed(y: Any, sample_weight: Any) -> None:
    if not isinstance(y, str) or sample_weight is not None:
        raise HecError(
            "with data that is on other machines, give the name of the column that holds the "
            "labels as y, and no sample_weight."
        )


def load(path: PathLike, *, text_labels: bool = False) -> Classifier:
    """The fitted estimator for a model file.

    The file holds labels as text. If all are plain numbers or booleans they come back as such,
    unless `text_labels` is set.
    """
    model = load_model(path)
    kind = _BY_ALGORITHM[model.algorithm]
    reading = ("ignore", "numeric", "categorical", "missing", "decimal", "date_order")
    estimator = kind(**{name: getattr(model.schema, name) or None for name in reading})
    classes = model.schema.classes
    labels = Labels.of(np.array(classes, object)) if text_labels else parsed_labels(classes)
    label_of = dict(zip(classes, labels.values.tolist(), strict=True))

    def by_label(setting: Any) -> Any:
        if not isinstance(setting, dict):
            return setting
        return {label_of.get(text, text): by_label(own) for text, own in setting.items()}

    estimator.set_params(**{name: by_label(own) for name, own in model.settings.items()})
    estimator._adopt(model, Features.of_schema(model.schema), labels, [])
    return estimator
