"""A worker with a limit on its memory lets go of the pages that its tasks have mapped."""

import sys

import numpy as np
import psutil
import pytest

from hec_protocol.chunks import ChunkedArray, chunk_id
from hec_system.sizes import MIB
from hec_worker.disk_cache import DiskCache
from hec_worker.memory import Budget, MemoryWatch
from tests.cluster.lab import until


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells the resident size")
def test_pages_are_let_go_while_a_task_runs_and_come_back_when_read(tmp_path):
    raw = np.ones(64 * MIB, np.uint8).tobytes()
    array, cache = ChunkedArray("|u1", (chunk_id(raw),)), DiskCache(tmp_path, 1 << 30, False)

    def resident():
        maps = psutil.Process().memory_maps()
        return sum(mapped.rss for mapped in maps if array.digest in mapped.path)

    with cache.hold({array.digest: (array, 1)}) as files:
        cache.load(files[array.digest], array, 1, lambda chunks: [(chunks[0], raw)])
        view = files[array.digest].view(array, 1)
        with MemoryWatch(Budget.of(None), cache.let_go, None).watching():
            assert view.all() and resident() == len(raw)
        cache.let_go()
        with MemoryWatch(Budget.of(MIB), cache.let_go, None).watching():
            until(lambda: view.all() and resident() < len(raw) / 2)
