"""Saying what makes a job large, when an executor refuses a task that would not fit in memory."""

from hec_miners.dataset import Layout
from hec_miners.wording import counted, listing, named, quote

_MANY = 100  # values or classes


def size_of_table(layout: Layout) -> str:
    """It names the classes and the columns with many values, if there are any."""
    schema, rows = layout.schema, layout.rows
    said = [
        f"The table has {counted(rows, 'row')} and {counted(len(schema.attributes), 'column')}."
    ]
    if len(schema.classes) >= _MANY:
        said.append(
            f"{quote(schema.target.name)} has {len(schema.classes):,} classes; "
            "is it the right target?"
        )
    wide = [attribute for attribute in schema.attributes if len(attribute.values) >= _MANY]
    wide.sort(key=lambda attribute: -len(attribute.values))
    if wide:
        said.append(
            f"There are up to {len(wide[0].values):,} values in {listing([a.name for a in wide])}."
        )
    said.append(f"Leave columns out with {named('ignore')}, use fewer rows, or find more memory.")
    return " ".join(said)
