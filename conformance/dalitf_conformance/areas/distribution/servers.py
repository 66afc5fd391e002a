"""What a check needs to start TensorFlow's servers."""

import socket
from contextlib import ExitStack

from dalitf_conformance.support.marks import applies

LOOPBACK = "127.0.0.1"
# TensorFlow's servers listen on every interface, so these checks get a private network.
starts_servers = applies(needs=("network",))


def free_addresses(count: int) -> list[str]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [f"{LOOPBACK}:{each.getsockname()[1]}" for each in sockets]
