from dataclasses import dataclass
from typing import ClassVar

import pytest

from hec_miners.records import STORED_VERSION, RecordError, Upgrades, from_plain


@dataclass(frozen=True)
class Inner:
    metres: float

    upgrades: ClassVar[Upgrades] = {1: lambda fields: {"metres": fields["cm"] / 100}}


@dataclass(frozen=True)
class Base:
    unit: str

    upgrades: ClassVar[Upgrades] = {1: lambda fields: fields | {"unit": "m"}}


@dataclass(frozen=True)
class Outer(Base):
    parts: tuple[Inner | None, ...]

    upgrades: ClassVar[Upgrades] = {1: lambda old: {"unit": old["unit"], "parts": [old["part"]]}}


def test_steps_run_from_base_to_subclass_and_from_outside_in():
    assert from_plain(Outer, {"part": {"cm": 50}}, 1) == Outer("m", (Inner(0.5),))


def test_the_current_version_takes_no_step():
    with pytest.raises(RecordError, match="field"):
        from_plain(Inner, {"cm": 50}, STORED_VERSION)


def test_damage_that_a_step_meets_is_a_clear_error():
    with pytest.raises(RecordError, match=r"Outer\.parts is not as version 1 wrote it"):
        from_plain(Outer, {"part": {"cm": "half"}}, 1)
