"""Plain values (scalars, lists, str-keyed dicts and arrays) as bytes, and back.

    | length of the outline | outline, in msgpack | each array's raw bytes, 8-byte aligned |

The outline holds an array's dtype and shape in its place. Decoding copies no array.
"""

import math
from collections.abc import Callable
from typing import Any

import msgpack
import numpy as np

from hec_protocol.errors import ClusterError, ProtocolError
from hec_system.sizes import MIB, format_size

Buffer = bytes | memoryview

MAX_VALUE = 1024 * MIB
MAX_OUTLINE = 32 * MIB
# An empty list is one byte on the wire and about 60 in memory.
MAX_CONTAINERS = 1_000_000

DTYPES = {np.dtype(code).str: np.dtype(code) for code in "?bBhHiIqQefd"}


def pack(value: object) -> bytes:
    pieces: list[Any] = []

    def set_aside(array: object) -> Any:
        if not isinstance(array, np.ndarray) or array.dtype.str not in DTYPES:
            raise TypeError(f"{type(array).__name__} is not a plain value")
        pieces.extend((array.ravel().data, bytes(-array.nbytes % 8)))
        return msgpack.ExtType(0, msgpack.packb([array.dtype.str, *array.shape], buf_size=64))

    outline = msgpack.packb(value, default=set_aside, buf_size=1024)
    packed = b"".join(
        [len(outline).to_bytes(8, "little"), outline, bytes(-len(outline) % 8), *pieces]
    )
    if len(outline) > MAX_OUTLINE or len(packed) > MAX_VALUE:
        raise ClusterError(
            f"a message of {format_size(len(packed))} is past a cluster's limits of "
            f"{format_size(MAX_VALUE)} in all and {format_size(MAX_OUTLINE)} of text. "
            "Choose settings that give a smaller result, or run the job on threads."
        )
    return packed


def unpack(packed: Buffer) -> Any:
    view = memoryview(packed)
    length = int.from_bytes(view[:8], "little")
    if length > MAX_OUTLINE:
        raise ProtocolError("a value's outline is too large")
    offset = 8 + length + -length % 8

    def next_array(_: int, description: bytes) -> Any:
        nonlocal offset
        code, *shape = msgpack.unpackb(description, max_array_len=8, max_map_len=0)
        if not all(type(n) is int and n >= 0 for n in shape):
            raise ValueError("bad shape")
        array = np.frombuffer(view, DTYPES[code], math.prod(shape), offset).reshape(shape)
        offset += array.nbytes + -array.nbytes % 8
        return array

    value = _read_outline(view[8 : 8 + length], next_array)
    if offset != len(view):
        raise ProtocolError("a value has the wrong length")
    return value


def _read_outline(outline: Buffer, read_array: Callable[[int, bytes], Any]) -> Any:
    containers = 0

    def count(container: Any) -> Any:
        nonlocal containers
        containers += 1
        if containers > MAX_CONTAINERS:
            raise ValueError(f"more than {MAX_CONTAINERS:,} lists, records and arrays")
        return container

    try:
        return msgpack.unpackb(
            outline,
            ext_hook=lambda code, data: count(read_array(code, data)),
            list_hook=count,
            object_hook=count,
        )
    except (ValueError, TypeError, KeyError, OverflowError, msgpack.UnpackException) as problem:
        raise ProtocolError(f"a value is malformed ({problem!r:.100})") from None
