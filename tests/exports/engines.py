"""Real SQL engines, each with a table `t` to run an expression on."""

import os
import secrets
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Engine:
    def __init__(self, name, connection):
        self.name, self.connection = name, connection

    def load(self, types, rows):
        """`types` maps each column's name to its SQL type."""
        columns = "".join(f", {quoted(name)} {kind}" for name, kind in types.items())
        self.connection.execute("DROP TABLE IF EXISTS t")
        self.connection.execute(f"CREATE TABLE t (position_ INTEGER{columns})")
        self._insert([(position, *row) for position, row in enumerate(rows)])

    def run(self, expression):
        rows = self.connection.execute(f"SELECT position_, {expression} FROM t").fetchall()
        return [value for _, value in sorted(rows)]

    def set_zone(self, zone):
        if self.name != "sqlite":
            self.connection.execute(f"SET TimeZone = '{zone}'")

    def _insert(self, rows):
        if self.name == "sqlite":
            self.connection.executemany(f"INSERT INTO t VALUES (?{', ?' * len(rows[0][1:])})", rows)
        elif self.name == "duckdb":
            import pyarrow as pa

            self.connection.from_arrow(
                pa.table({f"c{j}": list(cells) for j, cells in enumerate(zip(*rows, strict=True))})
            ).insert_into("t")
        else:
            with self.connection.cursor().copy("COPY t FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)


@contextmanager
def engine(name):
    with {"sqlite": _sqlite, "duckdb": _duckdb, "postgresql": _postgresql}[name]() as connection:
        yield Engine(name, connection)


def _sqlite():
    return closing(sqlite3.connect(":memory:"))


def _duckdb():
    return pytest.importorskip("duckdb").connect(config={"threads": 1})


@contextmanager
def _postgresql():
    psycopg = pytest.importorskip("psycopg")
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    if not found[0]:
        pytest.skip("needs a PostgreSQL server's programs")
    programs = Path(found[0]).resolve().parent
    # PostgreSQL will not run as root.
    user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", "cluster", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        password, port = secrets.token_hex(), _free_port()
        Path(folder, "password").write_text(password)
        run("initdb", "-N", "-Uhec", "-EUTF8", "--no-locale", "-Apassword", "--pwfile=password")
        run("pg_ctl", "start", "-l", "log", "-o", f"-F -h 127.0.0.1 -p {port} -k ''")
        try:
            address = f"postgresql://hec:{password}@127.0.0.1:{port}/postgres"
            with psycopg.connect(address, autocommit=True) as connection:
                yield connection
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
