"""Notices and errors, which name the command's options, as a Python user should get them."""

import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from hec_miners.errors import HecError
from hec_miners.wording import as_argument, spelt


class HecWarning(UserWarning):
    """Something that hec did with the data and that its user should know, such as set it aside."""


def reworded(message: str, parameters: Collection[str]) -> str:
    """`--min-support` becomes `min_support`, and `--target` becomes `y`."""

    def argument(flag: re.Match[str]) -> str:
        name = flag[1].replace("-", "_")
        return f"`{name}`" if name in parameters else "`y`" if name == "target" else flag[0]

    return re.sub(r"(?<![\w'])--([a-z-]+)", argument, spelt(message, as_argument))


@contextmanager
def rewording_errors(parameters: Collection[str]) -> Iterator[None]:
    try:
        yield
    except HecError as problem:
        problem.message = reworded(problem.message, parameters)
        raise


def warn(notices: Iterable[str]) -> None:
    """A warning points at the user's line, which is two calls above the caller."""
    for notice in notices:
        warnings.warn(notice, HecWarning, stacklevel=4)
