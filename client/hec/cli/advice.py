"""What the training summary suggests trying next."""

import numpy as np

from hec_jobs.survey import Survey
from hec_miners.arrays import Ints
from hec_miners.compact.model import CompactModel
from hec_miners.model import Model
from hec_miners.wording import as_flag, counted, percent, quote, shown

_POOR_RECALL = 0.1
_FEWEST_ROWS = 5  # of a class that a model can be expected to find
_TELLING_DIFFERENCE = 0.15  # in a class's share, between the rows with a gap and the others
_STANDARD_ERRORS = 5
_MOST_TELLING = 3


def advice(model: Model, survey: Survey, right: Ints) -> list[str]:
    """`right` are the training rows of each class that the model gets right."""
    if not isinstance(model, CompactModel) and (telling := _telling_gaps(model, survey)):
        return [*telling, "This algorithm cannot test for a gap. Try -a compact, which can."]
    return _overlooked_class(model, survey.class_rows, right)


def _overlooked_class(model: Model, rows: Ints, right: Ints) -> list[str]:
    overlooked = (right < _POOR_RECALL * rows) & (rows >= _FEWEST_ROWS)
    if model.costs is None:  # with them, even the commonest class can be lost
        overlooked &= rows < rows.max()
    if not overlooked.any():
        return []
    label = int(np.where(overlooked, rows, 0).argmax())
    name, compact = model.schema.classes[label], isinstance(model, CompactModel)
    finding = (
        f"The model finds almost none of {shown(name)}: {right[label]:,} of its "
        f"{counted(rows[label], 'row')}."
    )
    classes, budget = np.count_nonzero(rows), model.settings.get("max_leaves")
    if isinstance(budget, int) and budget < classes:
        return [finding, f"There are more classes than leaves. Try --max-leaves {4 * classes}."]
    if model.costs is not None:
        remedy = (
            "If you need it, raise its cost."
            if compact
            else "Try -a compact, which grows by costs."
        )
        return [finding, remedy]
    # At this cost, the class weighs as much as the commonest.
    cost = as_flag("cost", f"{shown(name)}={max(2, round(rows.max() / rows[label]))}")
    options = cost if compact else f"-a compact {cost}"
    return [finding, f"If missing one costs more than a false alarm, say how much more: {options}"]


def _telling_gaps(model: Model, survey: Survey) -> list[str]:
    """Lines about the columns whose gaps go with a class."""
    schema, rows, found = model.schema, survey.class_rows, []
    for attribute in schema.attributes:
        gaps = survey.gaps.get(attribute.name, rows[:0])[:-1]
        if len(gaps) != len(rows) or not 0 < gaps.sum() < rows.sum():
            continue
        shares, expected = gaps / gaps.sum(), (rows - gaps) / (rows - gaps).sum()
        label = int((shares - expected).argmax())
        overall = rows[label] / rows.sum()
        error = np.sqrt(overall * (1 - overall) * (1 / gaps.sum() + 1 / (rows - gaps).sum()))
        difference = shares[label] - expected[label]
        if difference > max(_TELLING_DIFFERENCE, _STANDARD_ERRORS * error):
            text = (
                f"Gaps in {quote(attribute.name)} predict the class: {percent(shares[label])} of "
                f"the rows with no value are {shown(schema.classes[label])}, against "
                f"{percent(expected[label])} of the others."
            )
            found.append((difference / error, text))
    return [text for _, text in sorted(found, reverse=True)[:_MOST_TELLING]]
