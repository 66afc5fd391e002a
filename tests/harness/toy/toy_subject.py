"""Misbehaves as TOY says: `3=abort,*=hang` acts on check 3 and the others, `import=` on import."""

import ctypes
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

PLAN = dict(entry.split("=") for entry in os.environ.get("TOY", "").split(",") if entry)
FRAMES = b"Stacktrace (9 entries):\n" + b"[frame 0]: libdali.so(+0xe7fab)\n" * 9
FRAMES += b"*** Check failure stack trace: ***\n" + b"    @     0x7eff  operator new()\n" * 9
calls = []


def wrong(message="expected 1, got 2"):
    raise AssertionError(message)


def hang():
    Path(os.environ["TOY_FOLDER"], "hanging").touch()
    ctypes.PyDLL(None).sleep(1000)  # Native code that keeps the interpreter's lock.


def flood():
    for _ in range(100):
        os.write(1, b"\xff\x1b[2J" * 100_000)
    wrong()


def endless_flood():
    while True:
        os.write(2, b"x" * 4096)


def skip():
    import pytest

    pytest.skip("I would rather not")


def show_network():
    names = [name for _, name in socket.if_nameindex()]
    network = Path("/proc/self/ns/net").readlink()
    wrong(f"{network} {names} user {os.getuid()} proxy {os.environ.get('http_proxy')}")


def alone():
    mark = Path(os.environ["TOY_FOLDER"], "busy")
    mark.touch(exist_ok=False)
    time.sleep(1)
    mark.unlink()


ACTIONS = {
    "show_network": show_network,
    "alone": alone,
    "killed": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "pass": lambda: None,
    "wrong": wrong,
    "abort": lambda: (os.write(2, b"what(): last words\n" + FRAMES), os.abort()),
    "segfault": lambda: ctypes.string_at(0),
    "exit": lambda: os._exit(0),
    "sys_exit": lambda: exit(0),
    "hang": hang,
    "flood": flood,
    "endless_flood": endless_flood,
    "skip": skip,
    "daemon": lambda: subprocess.Popen(["sleep", "1000"], start_new_session=True),
    "when_reused": lambda: len(calls) > 1 and wrong(),
    "odd_text": lambda: wrong("\udcff \x1b[2J <script>"),
    "full_disk": lambda: Path("/dev/full").write_text("x"),
    "slow": lambda: time.sleep(0.1),
}


def DALIDataset(name):
    calls.append(name)
    ACTIONS[PLAN.get(name, PLAN.get("*", "pass"))]()


ACTIONS[PLAN.get("import", "pass")]()
