"""Baskets given as Python lists.

Arrow converts any list, but takes longer over it than the mining does. So the usual ones, all text
or all whole numbers, have quicker ways.
"""

import itertools
import struct
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from hec.mining.baskets import Baskets, encode, plain
from hec_miners.errors import HecError
from hec_readers.arrow import Cells, from_numpy, strings
from hec_readers.formats.frames import column_cells


def from_lists(baskets: Iterable[Any]) -> Baskets:
    baskets = list(baskets)
    for kind in set(map(type, baskets)):
        if issubclass(kind, str | bytes | dict) or not hasattr(kind, "__len__"):
            raise HecError(
                f"a basket must be a list or set of items, not a {kind.__name__}. Give baskets "
                "like [['bread', 'milk'], ['tea']], a data frame or a file's path."
            )
    sizes = np.fromiter(map(len, baskets), np.int64, len(baskets))
    filled = baskets if sizes.all() else list(itertools.compress(baskets, sizes))
    return encode([(_cells(filled, int(sizes.sum())), sizes)])


def _cells(baskets: list[Any], count: int) -> Cells:
    with suppress(TypeError):
        data = "\0".join([*map("\0".join, baskets), ""]).encode()
        if len(data) - np.count_nonzero(np.frombuffer(data, np.uint8)) == count:
            return _numbered(data, count)
    items: list[Any] = []
    for basket in baskets:
        items.extend(basket)
    with suppress(struct.error):
        return from_numpy(np.frombuffer(struct.Struct(f"{count}q").pack(*items), np.int64))
    return plain(column_cells(items))


def _numbered(data: bytes, count: int) -> Cells:
    from hec.mining.kernels import number_texts

    codes = np.empty(count, np.uint32)
    for bits in itertools.count(10, 3):
        table = np.zeros((1 << bits, 4), np.int64)
        if number_texts(np.frombuffer(data, np.uint8), bits, table, codes) >= 0:
            break
    found = table[table[:, 0] > 0]
    places = found[found[:, 0].argsort(), 2:].tolist()
    texts = strings(data[start : start + length].decode() for start, length in places)
    return pa.DictionaryArray.from_arrays(from_numpy(codes.view(np.int32)), texts, safe=False)
