"""Running Weka, where Debian's package of it is installed."""

import shutil
import subprocess
from pathlib import Path

import pytest

JAR = Path("/usr/share/java/weka.jar")

needs_weka = pytest.mark.skipif(not (JAR.exists() and shutil.which("java")), reason="needs Weka")


def weka(classifier, path, *options):
    command = ["java", "-Xshare:auto", "-cp", JAR, f"weka.classifiers.{classifier}"]
    return subprocess.check_output(
        [*command, "-t", path, "-no-cv", *options], text=True, timeout=120
    )
