"""A tree in PMML.

Its `weightedConfidence` is C4.5's way with missing values, but JPMML refuses it and PMML4S looks
only one level down. So derived fields work out the part of a row that reaches each node, and the
root's first branch gives a row with gaps the class that gets the most.
"""

from collections.abc import Iterator

import numpy as np

from hec.exports.paths import Paths, Step
from hec.exports.pmml.elements import (
    Fields,
    apply,
    constant,
    derived,
    distribution,
    element,
    reference,
    start,
)
from hec_miners.trees.model import TreeModel
from hec_miners.trees.tree import EPSILON, LEAF, first_best


def nodes(model: TreeModel, fields: Fields) -> Iterator[str]:
    tree, schema, paths = model.tree, model.schema, Paths(model)
    labels, closed = first_best(tree.distribution), np.diff(tree.depth, append=0)
    for node in range(len(tree)):
        conditions = [step.condition for step in paths.between(tree.parent[node], node)]
        yield (
            start(
                "Node", id=node, score=schema.classes[labels[node]], recordCount=tree.weight[node]
            )
            + (fields.predicate(conditions) if node else element("True"))
            + distribution(schema, tree.class_weights[node])
            + "</Node>" * (1 - closed[node])
        )
        if node == 0 and len(tree) > 1:
            yield _gap_branch(model, fields)


def blend_fields(model: TreeModel, fields: Fields) -> Iterator[str]:
    tree, paths = model.tree, Paths(model)
    if len(tree) == 1:
        return
    for node, parent in enumerate(tree.parent[1:].tolist(), 1):
        part = _part(fields, *paths.between(parent, node))
        if parent:
            part = apply("*", reference(fields.own(f"reach:{parent}")), part)
        yield derived(fields.own(f"reach:{node}"), part)
    names = [fields.own(f"p:{c}") for c in range(len(model.schema.classes))]
    for name, shares in zip(names, tree.distribution.T, strict=True):
        terms = [
            apply("*", reference(fields.own(f"reach:{leaf}")), constant(shares[leaf]))
            for leaf in np.flatnonzero((tree.attribute == LEAF) & (shares > 0))
        ]
        yield derived(name, apply("sum", constant(0), constant(0), *terms))
    best = apply("max", constant(0), *map(reference, names))
    yield derived(fields.own("enough"), apply("-", best, constant(EPSILON)))
    for c, name in enumerate(names):
        margin = apply("-", reference(name), reference(fields.own("enough")))
        yield derived(fields.own(f"margin:{c}"), margin)


def _part(fields: Fields, step: Step) -> str:
    """1 if the condition holds, 0 if it does not, and the branch's share for a missing value."""
    condition = step.condition
    attribute = fields.schema.attributes[condition.attribute]
    common = {"field": fields.tested(attribute), "mapMissingTo": step.share}
    if condition.value is not None:
        return element("NormDiscrete", value=attribute.values[condition.value], **common)
    # Both sides get a bin, since PMML4S takes a value that is in no bin for a missing one.
    up_to = condition.above is None
    cut = condition.up_to if up_to else condition.above
    lower = element("Interval", closure="closedClosed", rightMargin=cut)
    upper = element("Interval", closure="openClosed", leftMargin=cut)
    bins = (
        element("DiscretizeBin", lower, binValue=int(up_to)),
        element("DiscretizeBin", upper, binValue=int(not up_to)),
    )
    return element("Discretize", *bins, dataType="double", **common)


def _gap_branch(model: TreeModel, fields: Fields) -> str:
    tested = (fields.tested(model.schema.attributes[j]) for j in model.used_attributes())
    gaps = [element("SimplePredicate", field=name, operator="isMissing") for name in tested]
    any_gap = element("CompoundPredicate", *gaps, element("False"), booleanOperator="or")
    winners = []
    for c, label in enumerate(model.schema.classes):
        margin = fields.own(f"margin:{c}")
        wins = element("SimplePredicate", field=margin, operator="greaterOrEqual", value=0)
        winners.append(element("Node", wins, id=f"gaps:{c}", score=label))
    return element("Node", any_gap, *winners, id="gaps")
