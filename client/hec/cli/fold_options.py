"""The options of cross-validation."""

import functools
from collections.abc import Callable, Collection
from typing import Any

import click
from click.core import ParameterSource

from hec_jobs.folds import Design
from hec_miners.errors import HecError

FOLD_OPTIONS = ("folds", "repeats", "seed", "no_shuffle")


def fold_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options. The command receives them as `design`."""

    @click.option(
        "--folds",
        type=click.IntRange(2, 10_000),
        default=Design.folds,
        metavar="N",
        help=f"Parts to test on in turn. [{Design.folds}]",
    )
    @click.option(
        "--repeats",
        type=click.IntRange(1, 100),
        default=Design.repeats,
        metavar="N",
        help=f"Times to cross-validate, with new folds. [{Design.repeats}]",
    )
    @click.option(
        "--seed",
        type=click.IntRange(0, 2**32 - 1),
        default=Design.seed,
        metavar="N",
        help=f"Chooses the folds. [{Design.seed}]",
    )
    @click.option("--no-shuffle", is_flag=True, help="Put row i of each class in fold i mod N.")
    @functools.wraps(command)
    def with_design(folds: int, repeats: int, seed: int, no_shuffle: bool, **rest: Any) -> None:
        if no_shuffle:
            refuse_given(["repeats", "seed"], "--no-shuffle fixes the folds")
        command(design=Design(folds, repeats, None if no_shuffle else seed), **rest)

    return with_design


def refuse_given(names: Collection[str], reason: str) -> None:
    """An option that would be ignored is a mistake."""
    context = click.get_current_context()
    for name in names:
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            flag = "--" + name.replace("_", "-")
            raise HecError(f"{reason}, so {flag} does not apply. Give one of them.")
