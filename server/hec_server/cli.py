"""The `hec-server` command."""

import logging
import os
from pathlib import Path

import click

from hec_protocol.errors import ClusterError
from hec_system.daemon import daemon
from hec_system.sizes import parse_size

log = logging.getLogger("hec.server")


def _default_folder() -> Path:
    return Path(os.getenv("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "hec-server"


@click.command(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.option(
    "--bind",
    default="127.0.0.1:5555",
    metavar="HOST:PORT",
    help="Where to listen. 0.0.0.0:5555 lets other machines in; port 0 picks a free one.",
)
@click.option(
    "--state-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default=_default_folder,
    show_default="~/.local/state/hec-server",
    help="Holds the keys, the jobs and their data.",
)
@click.option(
    "--store-size",
    type=parse_size,
    default="50G",
    metavar="SIZE",
    help="Disk space for jobs' data. Results may take a tenth as much again.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(1, 3600),
    default=20,
    metavar="SECONDS",
    help="Give up on a worker or client that is silent for this long.",
)
@click.option("--rotate-key", is_flag=True, help="Start with new keys; the old ones stop working.")
@click.option("-v", "--verbose", is_flag=True, help="Log every task.")
@click.version_option(package_name="hec45", prog_name="hec-server")
def main(
    bind: str, state_dir: Path, store_size: int, timeout: float, rotate_key: bool, verbose: bool
) -> None:
    """Share out jobs among hec workers.

    The first start writes cluster.key in the state folder. Copy that file to workers and users.
    """
    with daemon(verbose, ClusterError) as stop:
        import filelock

        from hec_protocol.keys import CLUSTER_KEY, server_key
        from hec_protocol.sockets import Address
        from hec_server.server import Server
        from hec_system.files import private_folder

        address = Address.parse(bind)
        lock = filelock.FileLock(private_folder(state_dir) / "lock", mode=0o600)
        try:
            lock.acquire(timeout=1)
        except filelock.Timeout:
            raise ClusterError(
                f"another hec-server is using {state_dir}. Stop it, or give another --state-dir."
            ) from None
        server_key(state_dir, rotate_key)
        if not (state_dir / CLUSTER_KEY).exists():
            log.warning(
                "%s is missing. The copies that workers and users have still work, so put one "
                "back, or start the server once with --rotate-key.",
                state_dir / CLUSTER_KEY,
            )
        server = Server(address, state_dir, store_size, timeout)
        log.info(
            "listening on %s; workers and users need %s", server.address, state_dir / CLUSTER_KEY
        )
        server.run(stop)
        log.info("stopped; running jobs go on at the next start")
