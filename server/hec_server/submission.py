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
from hec_server.scheduler.events import Demand


@dataclass(frozen=True)
class Submission:
    algorithm: Algorithm[Any, Any]
    settings: Any
    layout: Layout
    manifest: Manifest
    held: bool  # the data is with the workers that read it, and no client has it
    body: bytes

    @classmethod
    def read(cls, name: str, body: Buffer) -> "Submission":
        if name not in ALGORITHMS:
            raise HecError(f"the server does not know the algorithm {name!r:.40}. Upgrade it.")
        match unpack(body):
            case {"settings": settings, "layout": plain, "manifest": arrays, **rest}:
                layout, manifest = from_plain(Layout, plain), read_manifest(arrays)
                if layout.arrays == {n: array.offsets[-1] for n, array in manifest.items()}:
                    settings = from_plain(ALGORITHMS[name].settings, settings)
                    held = rest.get("held") is True
                    return cls(ALGORITHMS[name], settings, layout, manifest, held, bytes(body))
        raise ProtocolError("its description is malformed")

    @cached_property
    def chunks(self) -> dict[bytes, None]:
        """Each distinct chunk, in the order of the arrays."""
        return dict.fromkeys(chunk for array in self.manifest.values() for chunk in array.chunks)

    def demand(self, task: Task[Any]) -> Demand:
        """Mapped columns do not count as memory, since a worker can let go of them."""
        cost, memory = task.cost(self.layout), int(task.memory(self.layout))
        return Demand(cost, memory, task.lane(), self._only_block(task) if self.held else None)

    def _only_block(self, task: Task[Any]) -> int | None:
        spans = {need.blocks for need in task.needs(self.layout) if need.blocks}
        return min(map(min, spans)) if sum(map(len, spans)) == 1 else None
