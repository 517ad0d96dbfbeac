"""Other tree learners, each on one thread. Those in other languages report their own fit time."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
from workloads import named_columns

from hec_miners.arrays import Floats, Ints
from hec_miners.table import Table

WEKA_JAR = Path(os.getenv("WEKA_JAR", "/usr/share/java/weka.jar"))

_C50_SCRIPT = """
table <- read.csv(commandArgs(TRUE)[1])
labels <- factor(table$y)
table$y <- NULL
cat(system.time(C50::C5.0(table, labels))[["elapsed"]])
"""


def python_peers(X: Floats, y: Ints) -> dict[str, Callable[[], object]]:
    import lightgbm
    import ydf
    from sklearn.tree import DecisionTreeClassifier

    columns = {**named_columns(X), "y": y}
    cart = ydf.CartLearner(label="y", max_depth=-1, min_examples=2, num_threads=1)
    peers = {
        "ydf": lambda: cart.train(columns, verbose=0),
        "scikit-learn": lambda: DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2).fit(
            X, y
        ),
    }
    if y.max() == 1:  # with more classes, one round is a tree per class
        settings = {"objective": "binary", "num_leaves": 1024, "num_threads": 1, "verbose": -1}
        peers["LightGBM"] = lambda: lightgbm.train(settings, lightgbm.Dataset(X, y), 1)
    return peers


def has_weka() -> bool:
    return WEKA_JAR.exists() and shutil.which("java") is not None


def weka_seconds(table: Table, folder: Path) -> float:
    """J48 on the same columns. Nominal values are written as their codes."""
    path, attributes = folder / "table.arff", (*table.schema.attributes, table.schema.target)
    with path.open("w") as arff:
        arff.write("@relation table\n")
        for j, attribute in enumerate(attributes):
            codes = ",".join(map(str, range(len(attribute.values))))
            arff.write(f"@attribute a{j} {f'{{{codes}}}' if attribute.nominal else 'numeric'}\n")
        arff.write("@data\n")
        for row in np.column_stack([table.matrix(), table.labels]):
            arff.write(",".join(f"{x:.17g}" for x in row).replace("nan", "?") + "\n")
    java = "java", "-Xmx12g", "-Xss64m", "-XX:+UseSerialGC", "-cp", WEKA_JAR
    report = _output(*java, "weka.classifiers.trees.J48", "-t", path, "-no-cv")
    return float(re.findall(r"Time taken to build model: ([\d.]+)", report)[0])


def has_c50() -> bool:
    probe = ["Rscript", "-e", "library(C50)"]
    return (
        bool(shutil.which("Rscript")) and not subprocess.run(probe, capture_output=True).returncode
    )


def c50_seconds(csv: Path) -> float:
    script = csv.with_suffix(".R")
    script.write_text(_C50_SCRIPT)
    return float(_output("Rscript", script, csv))


def _output(*command: object) -> str:
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=True
    ).stdout
