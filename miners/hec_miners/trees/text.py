"""A tree in words, in the format of Weka's J48."""

import math

from hec_miners.schema import Schema
from hec_miners.trees.tree import EPSILON, LEAF, Tree

# A line break or terminal escape in a name must not pass for part of the tree.
_CONTROLS = {code: repr(chr(code))[1:-1] for code in [*range(32), *range(127, 160), 0x2028, 0x2029]}


def tree_text(tree: Tree, schema: Schema) -> str:
    lines = [
        "|   " * (tree.depth[node] - 1)
        + branch_text(tree, schema, node)
        + (f": {leaf_text(tree, schema, node)}" if tree.attribute[node] == LEAF else "")
        for node in range(1, len(tree))
    ] or [f": {leaf_text(tree, schema, 0)}"]
    return "".join(
        f"{line if line.isprintable() else line.translate(_CONTROLS)}\n" for line in lines
    )


def branch_text(tree: Tree, schema: Schema, node: int) -> str:
    """The outcome of its parent's test that leads to a node."""
    parent, branch = tree.parent[node], tree.branch[node]
    attribute = schema.attributes[tree.attribute[parent]]
    if attribute.nominal:
        return f"{attribute.name} = {attribute.values[branch]}"
    return f"{attribute.name} {'>' if branch else '<='} {attribute.format(tree.threshold[parent])}"


def leaf_text(tree: Tree, schema: Schema, node: int) -> str:
    """`class (weight)`, or `class (weight/errors)`."""
    errors = f"/{_rounded(tree.errors[node])}" if tree.errors[node] > EPSILON else ""
    return f"{schema.classes[tree.label[node]]} ({_rounded(tree.weight[node])}{errors})"


def path_text(tree: Tree, schema: Schema, node: int) -> str:
    """The branches from the root to a node."""
    branches = []
    while node:
        branches.append(branch_text(tree, schema, node))
        node = tree.parent[node]
    return " and ".join(reversed(branches))


def _rounded(weight: float) -> str:
    return str(math.floor(weight * 100 + 0.5) / 100)
