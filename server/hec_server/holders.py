"""Workers that hold data of their own, as those do that Spark or Dask hosts.

The process that runs the server reads what they offer, sends them errands, and then says which
blocks of a dataset each one holds. It may do so from any thread.
"""

from collections.abc import Callable, Collection
from concurrent.futures import Future
from itertools import count

from hec_protocol import messages as m
from hec_protocol.listener import Listener
from hec_protocol.values import Buffer

Place = Callable[[bytes, Collection[int], Collection[bytes]], None]


class Holders:
    def __init__(self, listener: Listener, place: Place) -> None:
        self._send, self._post, self._place = listener.send, listener.post, place
        self.offers: dict[bytes, Buffer] = {}  # replaced whole, so that other threads may read it
        self._tickets = count()
        self._open: dict[bytes, dict[int, Future[m.Done | None]]] = {}
        self._dismissing = False

    def ask(self, holder: bytes, kind: str, body: Buffer) -> Future[m.Done | None]:
        """The answer is None if the holder leaves first."""
        answer: Future[m.Done | None] = Future()

        def begin() -> None:
            if holder not in self._open:
                return answer.set_result(None)
            ticket = next(self._tickets)
            self._open[holder][ticket] = answer
            return self._send(holder, m.Errand(ticket, kind, body))

        self._post(begin)
        return answer

    def place(self, holder: bytes, blocks: Collection[int], chunks: Collection[bytes]) -> None:
        self._post(lambda: self._place(holder, blocks, chunks) if holder in self._open else None)

    def dismiss(self) -> None:
        """Send away every holder, and any that comes later."""

        def begin() -> None:
            self._dismissing = True
            for holder in self._open:
                self._send(holder, m.Dismiss())

        self._post(begin)

    # On the server's thread

    def received(self, worker: bytes, message: m.Offer | m.Done) -> None:
        if isinstance(message, m.Offer):
            self._open.setdefault(worker, {})
            self.offers = self.offers | {worker: message.body}
            if self._dismissing:
                self._send(worker, m.Dismiss())
        elif answer := self._open.get(worker, {}).pop(message.ticket, None):
            answer.set_result(message)

    def forget(self, peer: bytes) -> None:
        self.offers = {holder: body for holder, body in self.offers.items() if holder != peer}
        for answer in self._open.pop(peer, {}).values():
            answer.set_result(None)
