"""Spark and Dask, and tables larger than a worker's memory.

    python scripts/benchmarks/engines.py FOLDER [mllib] [driver] [memory]

Tables are written to FOLDER, and used again if they are there.
"""

import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import distributed
import psutil
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from hec.engines.opening import file_table
from measuring import print_table
from workloads import WORKLOADS, named_columns

import hec
from hec.engines import open_engine
from hec.model_file import model_bytes
from hec_miners.registry import CLASSIFIERS
from hec_miners.seam import Progress
from hec_miners.threads import Threads
from hec_readers import ReadOptions, memory_table

MB = 1e6
FILE_ROWS = 250_000
MLLIB_DEPTH = 30  # the most that it allows


def paper_files(folder: Path, rows: int) -> Path:
    target = folder / f"paper-{rows}"
    if not target.exists():
        with multiprocessing.get_context("spawn").Pool(1) as pool:  # gives its memory back
            pool.apply(_write, [target.with_suffix(".part"), rows]).rename(target)
    return target


def _write(folder: Path, rows: int) -> Path:
    folder.mkdir(exist_ok=True)
    X, y = replace(WORKLOADS["paper"], rows=rows).arrays()
    for start in range(0, rows, FILE_ROWS):
        part = slice(start, start + FILE_ROWS)
        table = pa.table({**named_columns(X[part]), "y": y[part]})
        pyarrow.csv.write_csv(table, folder / f"{start:012}.csv")
    return folder


@contextmanager
def peaks(processes: Sequence[psutil.Process]) -> Iterator[list[int]]:
    """Each one's greatest resident size meanwhile, from Linux's own high-water mark."""
    found: list[int] = []
    for process in processes:
        Path(f"/proc/{process.pid}/clear_refs").write_text("5")
    yield found
    for process in processes:
        status = Path(f"/proc/{process.pid}/status").read_text()
        found.append(1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0]))


def timed(action: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return action(), time.perf_counter() - started


def mllib(folder: Path) -> None:
    """Both fit the same cached frame, after one small fit each to warm up."""
    from pyspark.ml.classification import DecisionTreeClassifier
    from pyspark.ml.feature import VectorAssembler

    paper = WORKLOADS["paper"]
    X, y = replace(paper, rows=paper.rows + 200_000).arrays()
    table = pa.table({**named_columns(X), "y": y})
    for name, part in {"train": table[: paper.rows], "fresh": table[paper.rows :]}.items():
        pyarrow.parquet.write_table(part, folder / f"{name}.parquet", row_group_size=FILE_ROWS // 2)
    with open_engine("spark", None, None):
        from pyspark.sql import SparkSession

        read = SparkSession.active().read.parquet
        train, fresh = (
            read(str(folder / f"{name}.parquet")).cache() for name in ("train", "fresh")
        )
        vectors = VectorAssembler(inputCols=table.column_names[:-1], outputCol="features")
        peer = DecisionTreeClassifier(labelCol="y", maxDepth=MLLIB_DEPTH)
        train.count()
        peer.fit(vectors.transform(train.limit(2000)))
        hec.C45Classifier().fit(train.sample(0.1, seed=0), "y")
        ours, our_seconds = timed(lambda: hec.C45Classifier().fit(train, "y"))
        theirs, seconds = timed(lambda: peer.fit(vectors.transform(train)))
        right = theirs.transform(vectors.transform(fresh)).where("prediction = y").count()
        rows = [
            ["MLlib, depth 30", seconds, 1.0, f"{right / fresh.count():.2%}", theirs.numNodes],
            [
                "hec, C4.5",
                our_seconds,
                seconds / our_seconds,
                f"{ours.score(fresh, 'y'):.2%}",
                len(ours.model_.tree),
            ],
        ]
    header = ["learner", "seconds", "times as fast", "accuracy on fresh rows", "nodes"]
    print_table("1,000,000 rows on a local Spark", header, rows)


def driver(folder: Path) -> None:
    """Each run has a driver of its own, and the engine's workers are other processes."""
    rows, spawn = [], multiprocessing.get_context("spawn")
    with distributed.Client(
        host="127.0.0.1", dashboard_address="127.0.0.1:0", n_workers=2, threads_per_worker=1
    ) as client:
        workers = list(client.run(os.getpid).values())
        for algorithm in "c45", "cba", "cpar":
            for count in FILE_ROWS, 1_000_000, 10_000_000:
                files = paper_files(folder, count)
                with spawn.Pool(1) as pool:
                    found = pool.apply(
                        _drive, [client.scheduler.address, workers, files, algorithm]
                    )
                size = sum(file.stat().st_size for file in files.iterdir())
                rows += [[algorithm, count, size / MB, *found]] * (count > FILE_ROWS)  # a warm-up
    header = ["algorithm", "rows", "CSV, MB", "driver's peak, MB", "data to the driver, MB"]
    header += ["CPU s, reading", "CPU s, training", "CPU s, driver"]
    print_table("A folder of CSV files on two Dask workers", header, rows)


def _drive(scheduler: str, workers: list[int], files: Path, algorithm: str) -> list[float]:
    def worked() -> float:
        return sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in workers)

    def report(progress: Progress) -> None:
        if progress.phase not in began:
            began[progress.phase] = worked()

    began: dict[str, float] = {}
    start, own = worked(), time.process_time()
    engine = partial(open_engine, "dask", scheduler, None)
    with (
        peaks([psutil.Process()]) as peak,
        file_table(engine, [str(files)], ReadOptions(), None, report) as table,
    ):
        table.train(algorithm, CLASSIFIERS[algorithm].settings())
        received = table.crew.status()["bytes_received"]
    seconds = began["starting"] - start, worked() - began["starting"], time.process_time() - own
    return [peak[0] / MB, received / MB, *seconds]


def memory(folder: Path) -> None:
    """Two workers of one thread, each allowed half of the encoded table."""
    X, y = replace(WORKLOADS["precise"], rows=2_000_000, attributes=64).arrays()
    dataset = memory_table(X, y).table.dataset()
    del X
    limit, rows = sum(dataset.layout.arrays.values()) // 2, []
    for name in "c45", "cba":
        algorithm = CLASSIFIERS[name]
        with ExitStack() as stack:
            cluster, workers = _cluster(stack, folder, "--memory", str(limit))
            with peaks(workers) as peak:
                outcome, seconds = timed(
                    partial(cluster.run, algorithm, algorithm.settings(), dataset)
                )
        local = Threads().run(algorithm, algorithm.settings(), dataset)
        same = model_bytes(outcome.result) == model_bytes(local.result)
        rows.append(
            [name, 2 * limit / MB, limit / MB, max(peak) / MB, seconds, "yes" if same else "NO"]
        )
    header = ["algorithm", "encoded table, MB", "--memory, MB", "workers' peak, MB", "seconds"]
    print_table("2,000,000 rows of 64 columns at full precision", [*header, "same model"], rows)


def _cluster(stack: ExitStack, folder: Path, *options: str) -> tuple[Any, list[psutil.Process]]:
    state = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder)))

    def start(module: str, *arguments: object, **how: Any) -> psutil.Popen:
        process = psutil.Popen([sys.executable, "-m", module, *map(str, arguments)], **how)
        stack.callback(process.wait)
        stack.callback(process.kill)
        return process

    server = start(
        "hec_server",
        "--bind",
        "127.0.0.1:0",
        "--state-dir",
        state,
        stderr=subprocess.PIPE,
        text=True,
    )
    [address], key = (
        re.findall(r"listening on (\S+);", server.stderr.readline()),
        state / "cluster.key",
    )
    joining = ["--server", address, "--key", key, "--threads", 1, "--cache-dir", state, *options]
    workers = [start("hec_worker", *joining, stderr=subprocess.DEVNULL) for _ in range(2)]
    cluster = stack.enter_context(hec.connect(address, key))
    while len(cluster.status()["workers"]) < len(workers):
        time.sleep(0.1)
    return cluster, workers


PARTS = {"mllib": mllib, "driver": driver, "memory": memory}


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(folder: Path, parts: tuple[str, ...]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for part in parts or PARTS:
        PARTS[part](folder.absolute())


if __name__ == "__main__":
    main()
