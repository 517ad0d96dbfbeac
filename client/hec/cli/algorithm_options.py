"""The options of the classifiers. Each is named after a field of some algorithm's settings."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import click

from hec_miners.errors import HecError
from hec_miners.registry import CLASSIFIERS

_OPTIONS: dict[str, tuple[Any, str]] = {
    "unpruned": (bool, "Keep the tree or the rules as grown."),
    "min_cases": (int, "Cases that at least two branches of a test must get."),
    "confidence": (float, "Confidence of the pruning estimate; lower prunes more."),
    "max_depth": (int, "Most tests on a path from the root."),
    "class_weight": (click.Choice(["balanced"]), "Give each class the same total weight."),
    "min_support": (float, "Share of all rows (cba2: of its class) that a rule must get right."),
    "min_confidence": (float, "Share of the rows it matches that a rule must get right."),
    "max_length": (int, "Most conditions in a rule."),
    "max_candidates": (int, "Stop before a length of rule that would pass this many candidates."),
    "min_gain": (float, "Least FOIL gain of a condition; by default it grows with the rows."),
    "decay": (float, "Factor on a row's weight each time a rule covers it."),
    "min_weight": (float, "Finish a class when this share of its weight is left."),
    "gain_similarity": (float, "Also follow conditions with this share of the best gain."),
    "best_k": (int, "Matching rules of each class that vote."),
    "coverage": (int, "Selected rules that must match a row before it leaves."),
    "prune_specific": (bool, "Drop a rule if a more general one ranks higher."),
}

algorithm_option = click.option(
    "-a",
    "--algorithm",
    type=click.Choice(list(CLASSIFIERS)),
    default="c45",
    show_default=True,
    help="What to train.",
)


def settings_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options. The command receives those that were given as the dict `chosen`."""

    @functools.wraps(command)
    def with_chosen(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in _OPTIONS}
        command(chosen={n: v for n, v in given.items() if v is not None}, **arguments)

    for name, (kind, text) in reversed(_OPTIONS.items()):
        form: dict[str, Any] = {"is_flag": True} if kind is bool else {"type": kind}
        click.option(_flag(name), default=None, help=f"{text} [{_users(name)}]", **form)(
            with_chosen
        )
    return with_chosen


def make_settings(algorithms: Sequence[str], chosen: dict[str, Any]) -> list[Any]:
    """Settings for each algorithm. An option that none of them takes is a mistake."""
    for name in chosen:
        if not any(name in _defaults(algorithm) for algorithm in algorithms):
            takers = [algorithm for algorithm in CLASSIFIERS if name in _defaults(algorithm)]
            raise HecError(
                f"{_flag(name)} is an option of {', '.join(takers)}, not of "
                f"{', '.join(algorithms)}. Leave it out, or choose the algorithm with -a."
            )
    return [
        CLASSIFIERS[a].settings(**{n: v for n, v in chosen.items() if n in _defaults(a)})
        for a in algorithms
    ]


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _defaults(algorithm: str) -> dict[str, Any]:
    return {f.name: f.default for f in dataclasses.fields(CLASSIFIERS[algorithm].settings)}


def _users(name: str) -> str:
    """Who takes an option, with their defaults: `cba, cmar: 0.01`."""
    by_default: dict[Any, list[str]] = {}
    for algorithm in CLASSIFIERS:
        if name in (defaults := _defaults(algorithm)):
            default = defaults[name]
            by_default.setdefault(
                round(default, 4) if type(default) is float else default, []
            ).append(algorithm)
    return "; ".join(
        ", ".join(names) + (f": {default}" if default else "")
        for default, names in by_default.items()
    )
