"""A stream's folder.

    manifest.json     the options, the batch ids, and the names and checksums of the other files
    batch-N.arrow     one batch's items, cells and sizes, as lists in one row of an Arrow stream
    result-N.arrow    the rules after the last batch, to find the next changes by

Files are written once. Replacing the manifest accepts a batch, so a kill leaves the state before it
or the state after it, and at most some files that the manifest does not name.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from hec_miners.apriori.settings import AprioriSettings
from hec_miners.errors import HecError
from hec_miners.records import STORED_VERSION, from_plain, to_plain
from hec_readers.arrow import from_numpy, view, whole
from hec_readers.baskets import Baskets
from hec_system.files import Draft, PathLike, sync_folder

FORMAT = "hec-stream"
_OWN_FILE = re.compile(r"(batch|result)-\d+\.arrow")


@dataclass(frozen=True)
class StoredFile:
    name: str
    rows: int
    checksum: str


@dataclass(frozen=True)
class Manifest:
    settings: AprioriSettings
    window: int | None
    min_change: float | None
    accepted: int = 0  # batches, ever
    ids: tuple[str, ...] = ()
    delimiter: str | None = None  # of the batches' text, for one that shows none
    batches: tuple[StoredFile, ...] = ()  # those that reach into the window, the oldest first
    result: StoredFile | None = None


class State:
    def __init__(self, folder: PathLike) -> None:
        import filelock  # slow to import, and most mining keeps no state

        self.folder = Path(folder)
        self._manifest = self.folder / "manifest.json"
        self._lock = filelock.FileLock(self.folder / "lock", timeout=0)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """May be nested. The system lets go of the lock when its holder dies."""
        if self.folder.exists() and not self.folder.is_dir():
            raise HecError(f"{self.folder} is a file. A stream's state needs a folder.")
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except TimeoutError:
            raise HecError(
                f"another process is writing to the stream in {self.folder}. Wait for it to end."
            ) from None
        try:
            yield
        finally:
            self._lock.release()

    def manifest(self) -> Manifest | None:
        if not self._manifest.exists():
            if any(_OWN_FILE.fullmatch(path.name) for path in self.folder.iterdir()):
                raise self._damaged("manifest.json is missing")
            return None
        version = STORED_VERSION
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            stored = json.loads(self._manifest.read_bytes())
            if stored["format"] == FORMAT:
                version, plain = int(stored["version"]), stored["state"]
                if 2 <= version <= STORED_VERSION and stored["checksum"] == _plain_checksum(plain):
                    return from_plain(Manifest, plain, version)
        if version > STORED_VERSION:
            raise HecError(
                f"the stream in {self.folder} has format version {version}, and this hec reads "
                f"versions up to {STORED_VERSION}. Upgrade hec."
            )
        raise self._damaged("manifest.json is not as hec wrote it")

    def commit(self, manifest: Manifest) -> None:
        plain = to_plain(manifest)
        stored = {"format": FORMAT, "version": STORED_VERSION, "checksum": _plain_checksum(plain)}
        sync_folder(self.folder)
        with Draft(self._manifest).replacing() as stream:
            stream.write(json.dumps(stored | {"state": plain}).encode() + b"\n")
        sync_folder(self.folder)
        named = {file.name for file in (*manifest.batches, manifest.result) if file}
        for path in self.folder.iterdir():
            if path.match(Draft.PATTERN) or (
                _OWN_FILE.fullmatch(path.name) and path.name not in named
            ):
                with suppress(OSError):  # the next batch will try again
                    path.unlink()

    def read_batch(self, file: StoredFile) -> Baskets:
        items, cells, sizes = (whole(lists).flatten() for lists in self.read_table(file).columns)
        return Baskets(items, view(cells, np.uint32), view(sizes, np.uint32))

    def write_batch(self, number: int, baskets: Baskets) -> StoredFile:
        arrays = (
            baskets.items,
            from_numpy(baskets.cells),
            from_numpy(baskets.sizes.astype(np.uint32)),
        )
        lists = [
            pa.LargeListArray.from_arrays(from_numpy(np.array([0, len(a)])), a) for a in arrays
        ]
        table = pa.Table.from_arrays(lists, ["items", "cells", "sizes"])
        return self._write(f"batch-{number}.arrow", table, len(baskets))

    def write_result(self, number: int, table: Any) -> StoredFile:
        return self._write(f"result-{number}.arrow", table, len(table))

    def read_table(self, file: StoredFile) -> Any:
        if not _OWN_FILE.fullmatch(file.name) or not (self.folder / file.name).exists():
            raise self._damaged(f"{file.name} is missing")
        content = (self.folder / file.name).read_bytes()
        if hashlib.sha256(content).hexdigest() != file.checksum:
            raise self._damaged(f"{file.name} is not as hec wrote it")
        return pa.ipc.open_stream(content).read_all()

    def _write(self, name: str, table: Any, rows: int) -> StoredFile:
        content = pa.BufferOutputStream()
        with pa.ipc.new_stream(content, table.schema) as writer:
            writer.write_table(table)
        data = content.getvalue()
        with Draft(self.folder / name).replacing() as stream:
            stream.write(data)
        return StoredFile(name, rows, hashlib.sha256(data).hexdigest())

    def _damaged(self, problem: str) -> HecError:
        return HecError(
            f"the stream in {self.folder} is damaged: {problem}. Restore the folder from a copy, "
            "or start a new one."
        )


def _plain_checksum(plain: object) -> str:
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()
