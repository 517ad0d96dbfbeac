"""Run a command in the project's own environment, .venv, setting that up first if need be.

python scripts/run.py hec train examples/commute.csv
python scripts/run.py pytest
python scripts/run.py --with bench python scripts/benchmarks/trees.py
"""

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HOME = ROOT / ".venv"
PROGRAMS = sysconfig.get_path("scripts", "venv", {"base": str(HOME), "platbase": str(HOME)})


def install(extras: set[str]) -> None:
    """Each extra leaves a mark that holds for this version of the requirements."""
    version = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()[:12]
    marks = [HOME / f"installed-{name}-{version}" for name in {"hec", *extras}]
    if all(mark.exists() for mark in marks):
        return
    print(f"Installing into {HOME} ...", file=sys.stderr)
    if not shutil.which("pip", path=PROGRAMS):
        venv.create(HOME, with_pip=True, symlinks=os.name != "nt")
    project = f".[{','.join(sorted(extras))}]" if extras else "."
    pip = [program("python"), "-m", "pip", "install", "--quiet", "--editable", project]
    if subprocess.run(pip, cwd=ROOT, stdout=sys.stderr).returncode:
        sys.exit("The installation failed; pip's message is above.")
    for mark in marks:
        mark.touch()


def program(name: str) -> str:
    return shutil.which(name, path=PROGRAMS) or sys.exit(f"There is no {name} in {PROGRAMS}.")


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("hec needs Python 3.11 or later.")
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--with", dest="extras", default="", help="extras, separated by commas")
    parser.add_argument("command")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    given = parser.parse_args()
    extras = set(filter(None, given.extras.split(",")))
    install(extras | {"test"} if given.command == "pytest" else extras)
    path = PROGRAMS + os.pathsep + os.environ.get("PATH", "")
    command = [program(given.command), *given.arguments]
    with subprocess.Popen(command, env={**os.environ, "PATH": path}) as child:
        while True:
            try:
                return child.wait()
            except KeyboardInterrupt:  # the command got it too, and may have tidying to do
                continue


if __name__ == "__main__":
    sys.exit(main())
