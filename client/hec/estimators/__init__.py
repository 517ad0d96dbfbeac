"""The classifiers as scikit-learn estimators."""

from hec.estimators.base import load
from hec.estimators.classifiers import C45Classifier, CBAClassifier, CPARClassifier
from hec.estimators.messages import HecWarning

__all__ = ["C45Classifier", "CBAClassifier", "CPARClassifier", "HecWarning", "load"]
