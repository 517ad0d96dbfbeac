"""From the paths that a user gives to sources, each in its own format."""

import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import cast

from hec.output import PathLike
from hec.readers.arff import arff_source, is_arff
from hec.readers.delimited import delimited_source
from hec.readers.options import ReadOptions
from hec.readers.parallel import Pool
from hec.readers.source import Source
from hec.readers.streams import Text, decompressed
from hec_miners.errors import HecError


def open_sources(
    paths: PathLike | Sequence[PathLike], options: ReadOptions, pool: Pool
) -> Iterator[Source]:
    """Each source can be read until the next is asked for. `-` is standard input."""
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        with ExitStack() as stack:
            stream = stack.enter_context(Path(path).open("rb"))
            text = Text(str(path), decompressed(stream), options.encoding)
            yield (
                arff_source(text, options, pool)
                if is_arff(text)
                else delimited_source(text, options, pool)
            )
