"""An estimator for each algorithm. The fields are its settings, with their defaults."""

from dataclasses import dataclass
from typing import Any, Literal

from hec.estimators.base import Classifier, TreeClassifier, WeightedTreeClassifier
from hec_miners.c45.settings import C45Settings
from hec_miners.cba.settings import CBASettings
from hec_miners.cmar.plan import CMARSettings
from hec_miners.cpar.settings import CPARSettings
from hec_miners.id3.plan import ID3Settings


@dataclass(kw_only=True, repr=False, eq=False)
class C45Classifier(WeightedTreeClassifier):
    """A C4.5 decision tree.

    unpruned: keep the tree as grown.
    min_cases: cases that at least two branches of a test must get.
    confidence: of the pruning estimate; lower prunes more.
    max_depth: most tests on a path from the root.
    class_weight: "balanced" gives each class the same total weight; a dict weighs rows by label.
    """

    algorithm = "c45"

    unpruned: bool = C45Settings.unpruned
    min_cases: int = C45Settings.min_cases
    confidence: float = C45Settings.confidence
    max_depth: int | None = C45Settings.max_depth
    class_weight: Literal["balanced"] | dict[Any, float] | None = C45Settings.class_weight


@dataclass(kw_only=True, repr=False, eq=False)
class ID3Classifier(TreeClassifier):
    """An unpruned ID3 decision tree.

    max_depth: most columns tested on a path from the root.
    """

    algorithm = "id3"

    max_depth: int | None = ID3Settings.max_depth


@dataclass(kw_only=True, repr=False, eq=False)
class OneRClassifier(Classifier):
    """A rule for each value of the one column that predicts best."""

    algorithm = "oner"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # one column is all that it looks at
        return tags


@dataclass(kw_only=True, repr=False, eq=False)
class _MiningClassifier(Classifier):
    min_support: float = CBASettings.min_support
    min_confidence: float = CBASettings.min_confidence
    max_length: int | None = CBASettings.max_length
    max_candidates: int = CBASettings.max_candidates


@dataclass(kw_only=True, repr=False, eq=False)
class CBAClassifier(_MiningClassifier):
    """A list of class association rules, in which the first match decides.

    min_support: share of all rows that a rule must get right.
    min_confidence: share of the rows it matches that a rule must get right.
    max_length: most conditions in a rule.
    max_candidates: stop before a length of rule that would pass this many candidates.
    """

    algorithm = "cba"


@dataclass(kw_only=True, repr=False, eq=False)
class CBA2Classifier(_MiningClassifier):
    """CBA for rare classes: `min_support` is a share of the rule's own class.

    The other arguments are those of `CBAClassifier`.
    """

    algorithm = "cba2"


@dataclass(kw_only=True, repr=False, eq=False)
class CMARClassifier(_MiningClassifier):
    """Class association rules, of which all that match vote by weighted chi-squared.

    coverage: selected rules that must match a training row before it leaves.
    prune_specific: drop a rule if a more general one ranks higher.

    The other arguments are those of `CBAClassifier`.
    """

    algorithm = "cmar"

    coverage: int = CMARSettings.coverage
    prune_specific: bool = CMARSettings.prune_specific


@dataclass(kw_only=True, repr=False, eq=False)
class CPARClassifier(Classifier):
    """Predictive association rules, of which each class's best few matches vote.

    min_gain: least FOIL gain of a condition; by default it grows with the rows.
    decay: factor on a row's weight each time a rule covers it.
    min_weight: finish a class when this share of its weight is left.
    gain_similarity: also follow conditions with this share of the best gain.
    best_k: matching rules of each class that vote.
    max_length: most conditions in a rule.
    unpruned: keep the rules as grown.
    """

    algorithm = "cpar"

    min_gain: float | None = CPARSettings.min_gain
    decay: float = CPARSettings.decay
    min_weight: float = CPARSettings.min_weight
    gain_similarity: float = CPARSettings.gain_similarity
    best_k: int = CPARSettings.best_k
    max_length: int | None = CPARSettings.max_length
    unpruned: bool = CPARSettings.unpruned
