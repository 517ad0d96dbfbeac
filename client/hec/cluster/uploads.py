"""The datasets that a client's running jobs offer to the server."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

import numpy as np

from hec_miners.arrays import Array
from hec_miners.dataset import Dataset
from hec_protocol.chunks import ChunkedArray, Manifest, chunk_id


class Uploads:
    """An array that several running jobs share, as the folds of a table do, is hashed once."""

    def __init__(self) -> None:
        self._hashing = threading.Lock()
        # By job. A hash is trusted only while its job runs: afterwards the memory may change.
        self._hashes: dict[str, dict[Hashable, bytes]] = {}
        self._parts: dict[str, dict[bytes, Array]] = {}

    @contextmanager
    def offer(self, job: str, dataset: Dataset) -> Iterator[Manifest]:
        self._hashes[job], self._parts[job] = {}, {}
        try:
            yield {name: self._describe(job, dataset, name) for name in dataset.layout.arrays}
        finally:
            del self._hashes[job], self._parts[job]

    def part(self, job: str, chunk: bytes) -> Array | None:
        return self._parts.get(job, {}).get(chunk)

    def _describe(self, job: str, dataset: Dataset, name: str) -> ChunkedArray:
        parts = (dataset.part(name, block) for block in range(dataset.part_count(name)))
        chunks = tuple(self._identify(job, part) for part in parts)
        return ChunkedArray(dataset.whole(name).dtype.str, chunks)

    def _identify(self, job: str, part: Array) -> bytes:
        place = part.__array_interface__["data"][0], part.nbytes, part.itemsize, part.strides
        with self._hashing:
            known = (hashes[place] for hashes in list(self._hashes.values()) if place in hashes)
            chunk = next(known, None) or chunk_id(np.ascontiguousarray(part).data)
            self._hashes[job][place], self._parts[job][chunk] = chunk, part
        return chunk
