"""Moves a process into a network namespace that has only a loopback interface."""

import ctypes
import fcntl
import os
import socket
import struct
from pathlib import Path

_CLONE_NEWUSER = 0x10000000
_CLONE_NEWNET = 0x40000000
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1
_libc = ctypes.CDLL(None, use_errno=True)


def enter_private_network() -> None:
    """Raises OSError if the host does not allow it. The process must have only one thread."""
    if _libc.unshare(_CLONE_NEWNET):
        _enter_user_namespace()
        _check(_libc.unshare(_CLONE_NEWNET))
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def join_network_of(pid: int) -> None:
    """Enter the namespace of a process that has called `enter_private_network`."""
    for kind in ("user", "net"):
        path = Path(f"/proc/{pid}/ns/{kind}")
        if not path.samefile(f"/proc/self/ns/{kind}"):
            with path.open("rb") as namespace:
                _check(_libc.setns(namespace.fileno(), 0))


def ignore_proxies() -> None:
    """gRPC would otherwise ask a proxy for a connection to this machine."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]


def _enter_user_namespace() -> None:
    """This gives any user the right to make a network. The user's IDs stay the same."""
    user, group = os.geteuid(), os.getegid()
    _check(_libc.unshare(_CLONE_NEWUSER))
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")


def _check(status: int) -> None:
    if status:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
