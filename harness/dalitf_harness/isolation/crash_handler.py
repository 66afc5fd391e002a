"""The child's signal handlers, which write its stacks when it crashes or hangs.

`faulthandler` runs first and writes the Python stacks. It then calls `_write_native_stack`, which
unwinds with the C library. That needs the interpreter's lock and may block; the parent then ends
the child with the original signal.
"""

import ctypes
import faulthandler
import gc
import os
import signal
from collections.abc import Callable
from functools import partial
from typing import Any

STACK_SIGNAL = signal.SIGUSR1
# By the first word of faulthandler's heading.
FATAL_SIGNALS = {
    "Segmentation": signal.SIGSEGV,
    "Aborted": signal.SIGABRT,
    "Bus": signal.SIGBUS,
    "Floating": signal.SIGFPE,
    "Illegal": signal.SIGILL,
}
_MAX_FRAMES = 100
# After a stack overflow the handlers run on a stack of their own. faulthandler's is too small.
_HANDLER_STACK_BYTES = 1 << 18

# A call through PyDLL keeps the interpreter's lock, so the check does not run on meanwhile.
_libc = ctypes.PyDLL(None)
_in_use: list[Any] = []


class _LibraryInfo(ctypes.Structure):
    """`Dl_info`"""

    _fields_ = (
        ("path", ctypes.c_char_p),
        ("base", ctypes.c_size_t),
        ("symbol", ctypes.c_void_p * 2),
    )


def install(descriptor: int) -> None:
    faulthandler.disable()
    addresses = (ctypes.c_size_t * _MAX_FRAMES)()
    _libc.backtrace(addresses, 1)  # The first call loads the unwinder, which a handler cannot do.
    write: Callable[[int], None] = partial(_write_native_stack, descriptor, addresses)
    handler = ctypes.CFUNCTYPE(None, ctypes.c_int)(write)
    for number in FATAL_SIGNALS.values():
        _libc.sysv_signal(number, handler)  # It runs once. The default action is restored first.
    faulthandler.enable(descriptor)
    faulthandler.register(STACK_SIGNAL, descriptor)
    stack = ctypes.create_string_buffer(_HANDLER_STACK_BYTES)
    _libc.sigaltstack((ctypes.c_size_t * 3)(ctypes.addressof(stack), 0, len(stack)), None)
    _in_use.extend((handler, stack))


def _uninstall() -> None:
    """The crash of a process that the child forks is not the child's crash."""
    if _in_use:
        faulthandler.disable()
        for number in FATAL_SIGNALS.values():
            _libc.sysv_signal(number, None)


def _write_native_stack(descriptor: int, addresses: Any, number: int) -> None:
    """One line for each frame: `native OFFSET PATH`."""
    try:
        gc.disable()
        lines = [b"\n"]
        for address in addresses[: _libc.backtrace(addresses, _MAX_FRAMES)]:
            info = _LibraryInfo()
            _libc.dladdr(ctypes.c_size_t(address), ctypes.byref(info))
            lines.append(b"native %x %s\n" % (address - info.base, info.path or b""))
        os.write(descriptor, b"".join(lines))
    finally:
        _libc["raise"](number)


os.register_at_fork(after_in_child=_uninstall)
