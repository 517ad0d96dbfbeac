"""What a worker needs from a host that gives it data of its own."""

from typing import Protocol

from hec_protocol.link import LinkError
from hec_protocol.values import Buffer


class Holding(Protocol):
    def offer(self) -> bytes:
        """A description of what is held, for the process that runs the server."""

    def errand(self, kind: str, body: Buffer) -> bytes: ...

    def chunk(self, chunk: bytes) -> bytes | None:
        """The compressed chunk, if it is held."""

    def joined(self) -> None: ...

    def parted(self, trouble: LinkError) -> None: ...

    def dismissed(self) -> None: ...
