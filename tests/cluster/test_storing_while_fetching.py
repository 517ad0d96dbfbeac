import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from hec_worker.disk_cache import DiskCache


def test_a_lost_array_can_be_made_where_a_task_is_waiting_for_it(tmp_path):
    values = np.arange(100)
    array = DiskCache(tmp_path / "lost", 1 << 20, True).store([values])
    disk = DiskCache(tmp_path / "survivor", 1 << 20, True)
    asked, made = threading.Event(), threading.Event()

    def fetch(chunks):
        asked.set()
        assert made.wait(2)
        return [(chunk, disk.read(chunk)) for chunk in chunks]

    with disk.hold({array.digest: (array, 1)}) as files, ThreadPoolExecutor(1) as pool:
        loading = pool.submit(disk.load, files[array.digest], array, 1, fetch)
        assert asked.wait(2)
        disk.store([values])
        made.set()
        loading.result()
        assert files[array.digest].view(array, 1).tolist() == values.tolist()
