"""Reads the state of the process that a library could change for the whole program."""

import ctypes
import gc
import locale
import logging
import os
import random
import signal
import sys
import warnings
from collections.abc import Callable
from itertools import count, takewhile
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context as eager_context
from tensorflow.python.framework.config import is_op_determinism_enabled

Readers = dict[str, Callable[[], object]]
_SMALLEST_NORMAL = sys.float_info.min


def _status(*names: str) -> list[str]:
    """It shows what native code has changed, which Python's own records do not."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return [line for line in lines if line.startswith(names)]


def _environment() -> set[bytes]:
    """From the C library, because `os.environ` does not show a native `setenv`."""
    entries = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
    return set(takewhile(bool, map(entries.__getitem__, count())))


# These change what the program computes.
COMPUTATION: Readers = {
    "a subnormal result": lambda: (_SMALLEST_NORMAL / 4).hex(),
    "a subnormal operand": lambda: (float.fromhex("0x1p-1060") * 2.0**100).hex(),
    "the rounding mode": lambda: ctypes.CDLL("libm.so.6").fegetround(),
    "the state of `random`": lambda: hash(random.getstate()),
    "the state of `numpy.random`": lambda: hash(repr(np.random.get_state())),
    "NumPy's error handling": np.geterr,
    "TensorFlow's global seed": eager_context.global_seed,
    "eager execution": tf.executing_eagerly,
    "eager execution of functions": tf.config.functions_run_eagerly,
    "TensorFlow 2 behaviour": tf.compat.v1.control_flow_v2_enabled,
    "TensorFloat-32": tf.config.experimental.tensor_float_32_execution_enabled,
    "deterministic ops": is_op_determinism_enabled,
    "the device policy": tf.config.experimental.get_device_policy,
    "TensorFlow's session configuration": lambda: str(eager_context.context().config),
    "visible devices": tf.config.get_visible_devices,
    # After it has started, a program can no longer configure devices or threads.
    "whether TensorFlow's runtime has started": lambda: eager_context.context()._initialized,
    "the working folder": Path.cwd,
}

SETTINGS: Readers = {
    "environment variables": _environment,
    "signal handlers": lambda: [signal.getsignal(number) for number in signal.Signals],
    "signal masks": lambda: _status("SigBlk", "SigIgn", "SigCgt"),
    "the umask and the CPU affinity": lambda: _status("Umask", "Cpus_allowed_list"),
    "resource limits": lambda: Path("/proc/self/limits").read_text(),
    "the priority": lambda: os.nice(0),
    "the locale": lambda: locale.setlocale(locale.LC_ALL),
    "the flags of `dlopen`": sys.getdlopenflags,
    "the interpreter's settings": lambda: (sys.getrecursionlimit(), sys.getswitchinterval()),
    "the standard streams and the exception hook": lambda: (sys.stdout, sys.stderr, sys.excepthook),
    "the garbage collector": lambda: (gc.isenabled(), gc.get_threshold()),
    "warning filters": lambda: list(warnings.filters),
    "log levels": lambda: (logging.root.level, tf.get_logger().level),
    "files in the working folder": lambda: set(Path().iterdir()),
}


def expect_unchanged(readers: Readers, action: Callable[[], object], what: str) -> None:
    before = {name: read() for name, read in readers.items()}
    action()
    changes = []
    for name, old in before.items():
        new = readers[name]()
        if isinstance(old, set) and isinstance(new, set):
            old, new = old - new, new - old
        if new != old:
            changes.append(f"{name}: expected {old!r}, got {new!r}")
    assert not changes, f"{what} changed " + "; ".join(changes)
