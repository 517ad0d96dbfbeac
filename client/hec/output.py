"""Writing results, so that a failure never damages a file that is already there."""

import os
import shutil
import sys
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from hec_miners.errors import HecError
from hec_system.files import PathLike


def check_writable(path: PathLike | None) -> None:
    """Refuse now what would only fail after a long job."""
    if path is None:
        return
    target = Path(path).resolve()
    if target.is_dir():
        raise HecError(f"cannot write {path}: it is a folder. Give a file name.")
    if not target.parent.is_dir():
        raise HecError(f"cannot write {path}: the folder {target.parent} does not exist.")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise HecError(f"cannot write {path}: permission denied.")


def check_output(output: str | None, inputs: Sequence[str]) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    if output is None or output == "-":
        return
    check_writable(output)
    target = Path(output)
    if target.is_file() and any(Path(path).exists() and target.samefile(path) for path in inputs):
        raise HecError(f"{output} is also an input, and would be lost. Give -o another name.")


@contextmanager
def replacing(path: PathLike | None) -> Iterator[BinaryIO]:
    """A stream that becomes `path` only if the block succeeds. None or `-` is standard output."""
    if path is None or path == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if Path(path).is_char_device() or Path(path).is_fifo():
        with Path(path).open("wb") as stream:
            yield stream
        return
    check_writable(path)
    target = Path(path).resolve()
    draft = target.with_name(f".hec-{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
