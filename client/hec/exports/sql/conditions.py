"""Conditions on a row whose cells have been read."""

from collections.abc import Iterable

from hec.exports.sql.syntax import chain, exact_number, name, string
from hec_miners.condition import Condition
from hec_miners.schema import Attribute, Schema


def column(attribute: Attribute) -> str:
    return f"r.{name(attribute.name)}"


def all_of(schema: Schema, conditions: Iterable[Condition]) -> str:
    """True or false, or NULL if only missing values stand in the way."""
    sides = [_comparison(schema, side) for condition in conditions for side in condition.sides()]
    return chain(" AND ", sides) or "TRUE"


def _comparison(schema: Schema, condition: Condition) -> str:
    attribute = schema.attributes[condition.attribute]
    if condition.value is not None:
        return f"{column(attribute)} = {string(attribute.values[condition.value])}"
    sign, bound = ("<=", condition.up_to) if condition.above is None else (">", condition.above)
    assert bound is not None
    moment = f" /* {attribute.format(bound)} */" if attribute.kind != "numeric" else ""
    return f"{column(attribute)} {sign} {exact_number(bound)}{moment}"
