"""Refusing, before it starts, work that would not fit in the memory that there is."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from hec_miners.errors import HecError
from hec_miners.schema import Schema
from hec_miners.seam import Context, Plan, Task, gather
from hec_miners.wording import counted, listing, named, quote

R = TypeVar("R")
Cause = Callable[[], str]  # what makes the work large, and what to do about it

_MANY = 100  # values or classes


def require_memory(context: Context, needed: int, cause: Cause) -> None:
    if context.memory is not None and needed > context.memory:
        raise HecError(
            f"this job needs about {_megabytes(needed)} of memory at once, and there is "
            f"{_megabytes(context.memory)}. {cause()}"
        )


def gather_within_memory(
    context: Context, tasks: Sequence[Task[R]], cause: Cause, phase: str, step: str = ""
) -> Plan[list[R]]:
    """As `gather`, for tasks that cannot be made any smaller."""
    if context.memory is not None and tasks:
        require_memory(context, max(task.memory(context.layout) for task in tasks), cause)
    return (yield from gather(tasks, phase, step))


def size_of_table(schema: Schema, rows: int) -> str:
    """A cause that names the classes and the columns with many values, if there are any."""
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


def _megabytes(size: int) -> str:
    return f"{-(-size // 2**20):,} MiB"
