"""Files that only their owner may read, from the moment they exist."""

import os
from pathlib import Path
from typing import IO, Any

PathLike = str | os.PathLike[str]


def cache_home() -> Path:
    return Path(os.getenv("XDG_CACHE_HOME") or Path.home() / ".cache") / "hec"


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def open_private(path: Path, mode: str) -> IO[Any]:
    """Open in any binary mode, creating the file if need be."""
    return open(path, mode, opener=lambda name, flags: os.open(name, flags | os.O_CREAT, 0o600))


def write_private(path: Path, content: bytes | memoryview, sync: bool = True) -> None:
    """Replace `path` whole or not at all. With `sync`, the content is on the disk first."""
    draft = path.with_name(path.name + ".tmp")
    try:
        with open_private(draft, "wb") as stream:
            stream.write(content)
            if sync:
                stream.flush()
                os.fsync(stream.fileno())
        draft.replace(path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise
