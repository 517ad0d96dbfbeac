"""A partition on its host's disk: the cells as they were read, and the arrays made from them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar, get_type_hints

import numpy as np
import pyarrow as pa

from hec_miners.arrays import Array
from hec_miners.errors import HecError
from hec_protocol.chunks import ChunkedArray, chunk_id, compress, expand
from hec_readers.arrow import Cells, from_numpy, whole
from hec_readers.source import Batch, Field, Source
from hec_system.files import write_private

R_co = TypeVar("R_co", covariant=True)

_BLOCK_CELLS = 1 << 22
_BLOCK_ROWS = (1 << 12, 1 << 19)


@dataclass(frozen=True)
class Heading:
    """What a partition's source said of itself."""

    name: str
    fields: tuple[Field, ...]
    decimal: str | None
    target: str | None
    notices: tuple[str, ...]
    rows: int

    def source(self, batches: Any = None) -> Source:
        return Source(self.name, list(self.fields), batches, self.decimal, self.target)


@dataclass(frozen=True)
class Stored:
    """A partition's part of a dataset."""

    block_rows: tuple[int, ...] = ()
    arrays: dict[str, ChunkedArray] = field(default_factory=dict)  # with a chunk for each block
    shared: dict[str, ChunkedArray] = field(default_factory=dict)  # the same in every partition


class Partition:
    def __init__(self, folder: Path, number: int, source: Source) -> None:
        """Reads the source to its end, holding one block of rows at a time."""
        self._folder, self._number = folder, number
        self.stored = Stored()
        self._blocks = rows = 0
        for block in _even_blocks(source):
            write_table(self.path(f"block-{self._blocks}"), block, "lz4")
            self._blocks, rows = self._blocks + 1, rows + len(block)
        fields, notices = tuple(source.fields), tuple(source.notices)
        self.heading = Heading(source.name, fields, source.decimal, source.target, notices, rows)

    def path(self, name: str) -> Path:
        return self._folder / f"{self._number}-{name}"

    def source(self) -> Source:
        def batches(wanted: list[int]) -> Iterator[Batch]:
            options = pa.ipc.IpcReadOptions(included_fields=sorted(set(wanted)), use_threads=False)
            for block in range(self._blocks):
                with pa.OSFile(str(self.path(f"block-{block}"))) as stream:
                    table = pa.ipc.open_stream(stream, options=options).read_all()
                yield Batch(len(table), [whole(table[str(j)]) for j in wanted])

        return self.heading.source(batches)

    def blocks(self, names: Iterable[str]) -> Iterator[list[Cells]]:
        source = self.source()
        wanted = [source.position(name, "unlike the other partitions") for name in names]
        return (batch.columns for batch in source.batches(wanted))

    def store(
        self, blocks: Iterable[tuple[int, Mapping[str, Array]]], shared: Mapping[str, Array]
    ) -> None:
        """Each block comes as its number of rows and its arrays."""
        block_rows: list[int] = []
        arrays: dict[str, ChunkedArray] = {}
        for rows, parts in blocks:
            block_rows.append(rows)
            for name, part in parts.items():
                earlier = arrays[name].chunks if name in arrays else ()
                arrays[name] = self._extended(earlier, part)
        others = {name: self._extended((), array) for name, array in shared.items()}
        self.stored = Stored(tuple(block_rows), arrays, others)

    def part(self, name: str, block: int) -> Array:
        """A stored array's part for a block, or a shared array whole."""
        shared = self.stored.shared.get(name)
        array = shared or self.stored.arrays[name]
        chunk = array.chunks[0 if shared else block]
        return np.frombuffer(expand(chunk, (self._folder / chunk.hex()).read_bytes()), array.dtype)

    def _extended(self, chunks: Sequence[bytes], part: Array) -> ChunkedArray:
        chunk = chunk_id(np.ascontiguousarray(part).data)
        if not (self._folder / chunk.hex()).exists():
            # By way of a name of its own, as another partition may be storing the same chunk.
            write_private(self.path("chunk"), compress(part), sync=False)
            self.path("chunk").replace(self._folder / chunk.hex())
        return ChunkedArray(part.dtype.str, (*chunks, chunk))


class Errand(ABC, Generic[R_co]):
    """A frozen dataclass that the driver sends to a partition. Its result is a record too."""

    @abstractmethod
    def run(self, partition: Partition) -> R_co: ...

    @classmethod
    def result_type(cls) -> Any:
        return get_type_hints(cls.run, include_extras=True)["return"]


@dataclass(frozen=True)
class Describe(Errand[Heading]):
    def run(self, partition: Partition) -> Heading:
        return partition.heading


@dataclass(frozen=True)
class ListStored(Errand[Stored]):
    def run(self, partition: Partition) -> Stored:
        return partition.stored


def write_table(path: Path, table: Any, compression: str | None = None) -> None:
    options = pa.ipc.IpcWriteOptions(compression=compression, use_threads=False)
    with pa.ipc.new_stream(str(path), table.schema, options=options) as writer:
        writer.write_table(table.combine_chunks())


def _even_blocks(source: Source) -> Iterator[Any]:
    """Arrow tables whose sizes do not depend on those of the batches, which an engine chooses."""
    width = len(source.fields)
    size = int(np.clip(_BLOCK_CELLS // max(width, 1), *_BLOCK_ROWS))
    pending, rows = [], 0
    for batch in source.batches(list(range(width))):
        if batch.weights is not None:
            raise HecError(f"{source.name} gives its rows weights. Train on it without --engine.")
        table = pa.Table.from_arrays(batch.columns, list(map(str, range(width))))
        pending.append(table if batch.blank is None else table.filter(from_numpy(~batch.blank)))
        rows += len(pending[-1])
        while rows >= size:
            table = pa.concat_tables(pending)
            yield table[:size]
            pending, rows = [table[size:]], rows - size
    if rows:
        yield pa.concat_tables(pending)
