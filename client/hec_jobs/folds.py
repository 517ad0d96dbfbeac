"""Stratified folds. Any worker can deal them again from the labels."""

from dataclasses import dataclass

import numpy as np

from hec_miners.arrays import Array, Bools, Ints
from hec_miners.dataset import Data, Layout, Need
from hec_miners.errors import HecError
from hec_miners.table import LABELS, WEIGHTS, code_type
from hec_miners.wording import listing, named


@dataclass(frozen=True)
class Design:
    folds: int = 10
    repeats: int = 1
    seed: int | None = 0  # None deals the rows out in the table's order

    def all_folds(self) -> list["Fold"]:
        return [Fold(self, number) for number in range(self.folds * self.repeats)]

    def check(self, class_rows: Ints) -> None:
        if self.folds > (rows := int(class_rows.sum())):
            remedy = f"Give {named('folds', rows)} or fewer."
            raise HecError(
                f"{self.folds:,} folds need as many rows with a class, and there "
                + (f"are {rows:,}. {remedy}" if rows > 1 else "is only one.")
            )
        if self.seed is None and self.folds > class_rows.max():
            raise HecError(
                f"with {named('shuffle', False)}, {self.folds:,} folds need a class with as many "
                f"rows. Give fewer {named('folds')}, or leave out {named('shuffle', False)}."
            )

    def notices(self, layout: Layout, class_rows: Ints) -> list[str]:
        notices, sizes = [], zip(layout.schema.classes, class_rows, strict=True)
        if rare := [name for name, size in sizes if 0 < size < self.folds]:
            notices.append(
                f"a class with fewer than {self.folds:,} rows is not in every fold, and its own "
                f"figures say little: {listing(rare)}."
            )
        if WEIGHTS in layout.arrays:
            notices.append("the rows' weights are used in training; in testing each counts once.")
        return notices


@dataclass(frozen=True)
class Fold:
    design: Design
    number: int  # from 0, through every repeat

    def needs(self, layout: Layout) -> list[Need]:
        return [Need(tuple(name for name in (LABELS, WEIGHTS) if name in layout.arrays))]

    def held_out(self, data: Data) -> Bools:
        repeat, fold = divmod(self.number, self.design.folds)
        dealt = data.cache.get(("dealt", self.design, repeat), lambda: self._deal(data, repeat))
        mask: Bools = dealt == fold
        return mask

    def _deal(self, data: Data, repeat: int) -> Array:
        """Each row's fold, dealt like cards, class after class. A row with no class is in none."""
        labels, folds, seed = data.whole(LABELS), self.design.folds, self.design.seed
        sizes = np.bincount(labels, minlength=len(data.layout.schema.classes) + 1)[:-1]
        places = np.arange(sizes.sum())
        if seed is None:  # each class starts again at the first fold
            order = np.argsort(labels, kind="stable")
            places -= np.repeat(np.cumsum(sizes) - sizes, sizes)
        else:
            # RandomState, unlike Generator, gives the same numbers in every release of NumPy.
            order = np.random.RandomState([seed, repeat]).permutation(len(labels))
            order = order[np.argsort(labels[order], kind="stable")]
        dealt = np.full(len(labels), folds, code_type(folds))
        dealt[order[: len(places)]] = places % folds
        return dealt
