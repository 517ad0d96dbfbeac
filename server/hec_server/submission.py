"""A job as a client describes it, checked."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hec_miners.dataset import Layout
from hec_miners.errors import HecError
from hec_miners.records import from_plain
from hec_miners.registry import ALGORITHMS
from hec_miners.seam import Algorithm, Task
from hec_protocol.chunks import Manifest, read_manifest
from hec_protocol.errors import ProtocolError
from hec_protocol.values import Buffer, unpack


@dataclass(frozen=True)
class Submission:
    algorithm: Algorithm[Any, Any]
    settings: Any
    layout: Layout
    manifest: Manifest
    body: bytes

    @classmethod
    def read(cls, name: str, body: Buffer) -> "Submission":
        if name not in ALGORITHMS:
            raise HecError(f"the server does not know the algorithm {name!r:.40}. Upgrade it.")
        match unpack(body):
            case {"settings": settings, "layout": plain, "manifest": arrays}:
                layout, manifest = from_plain(Layout, plain), read_manifest(arrays)
                if layout.arrays == {n: array.offsets[-1] for n, array in manifest.items()}:
                    settings = from_plain(ALGORITHMS[name].settings, settings)
                    return cls(ALGORITHMS[name], settings, layout, manifest, bytes(body))
        raise ProtocolError("its description is malformed")

    @cached_property
    def chunks(self) -> dict[bytes, None]:
        """Each distinct chunk, in the order of the arrays."""
        return dict.fromkeys(chunk for array in self.manifest.values() for chunk in array.chunks)

    def footprint(self, task: Task[Any]) -> int:
        """The bytes that a task maps and allocates."""
        size = task.memory(self.layout)
        needs = task.needs(self.layout)
        for name, blocks in {(name, need.blocks) for need in needs for name in need.arrays}:
            offsets = self.manifest[name].offsets
            if blocks is None:
                size += offsets[-1]
            elif blocks:
                size += offsets[blocks[-1] + 1] - offsets[blocks[0]]
        return int(size)
