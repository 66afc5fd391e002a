import os
import socket
from functools import partial

import pytest

from dalitf_harness import context

pytestmark = pytest.mark.requirement("SHAPE-001")


def elsewhere():
    subject = context.current().subject.api
    subject.DALIDataset("elsewhere")
    return os.getpid(), subject.calls


def test_second_process(call):
    call("here")
    pid, calls = context.current().in_new_process(elsewhere)
    assert pid != os.getpid()
    assert calls == ["elsewhere"]


def greet(address):
    with socket.create_connection(address) as connection:
        connection.sendall(b"hello")


@pytest.mark.applies(needs=("network",))
def test_server(call):
    with socket.create_server(("127.0.0.1", 0)) as server:
        context.current().in_new_process(partial(greet, server.getsockname()))
        assert server.accept()[0].recv(5) == b"hello"
    call("server")


@pytest.mark.applies(needs=("memory",))
@pytest.mark.parametrize("number", range(2))
def test_large(call, number):
    call(f"large{number}")


@pytest.mark.generated
def test_noted(call):
    context.note("Case: seven", script="print(7)\n" * 1000)
    call("noted")
