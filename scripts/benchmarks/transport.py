"""The CPU time that ZeroMQ alone takes to move bytes over CURVE, which no design here can avoid.

    python scripts/benchmarks/transport.py [--megabytes N]

A first job's table takes three such passes outside the workers: out of the client, into the
server, and out of the server.
"""

import os
import time

import click
import zmq
from measuring import best_seconds, print_table

from hec_protocol.chunks import CREDIT_BYTES, chunk_id
from hec_protocol.keys import KEY_BYTES, public_key
from hec_protocol.sockets import ANY_LOOPBACK_PORT, Address, dial, open_socket
from hec_system.daemon import prepare_process

CHUNK_BYTES = CREDIT_BYTES // 2


@click.command(help=__doc__)
@click.option("--megabytes", default=240, show_default=True)
def main(megabytes: int) -> None:
    prepare_process()
    chunk, count = os.urandom(CHUNK_BYTES), max(1, round(megabytes * 10**6 / CHUNK_BYTES))
    with (
        zmq.Context() as context,
        open_socket(context, zmq.ROUTER, ANY_LOOPBACK_PORT) as router,
        open_socket(context, zmq.DEALER, ANY_LOOPBACK_PORT) as dealer,
    ):
        secret = os.urandom(KEY_BYTES)
        router.curve_server, router.curve_secretkey, router.rcvtimeo = True, secret, 10_000
        address = Address("127.0.0.1", router.bind_to_random_port("tcp://127.0.0.1"))
        dial(dealer, address, public_key(secret), os.urandom(KEY_BYTES))

        def move() -> None:
            for _ in range(count):
                dealer.send(chunk, copy=False)
                router.recv_multipart(copy=False)

        steps = {"move": move, "hash": lambda: [chunk_id(chunk) for _ in range(count)]}
        seconds = best_seconds(steps, 5, time.process_time)
    costs = {"one end of a connection": seconds["move"] / 2, "naming the chunks": seconds["hash"]}
    print_table(
        f"CPU time for {megabytes} MB",
        ["", "seconds", "ns a byte"],
        [[name, cost, 1e9 * cost / (count * CHUNK_BYTES)] for name, cost in costs.items()],
    )


if __name__ == "__main__":
    main()
