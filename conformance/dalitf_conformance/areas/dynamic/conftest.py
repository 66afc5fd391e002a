"""The dynamic API takes most of a second to import and lists GPUs, so only a check imports it."""

import importlib
import linecache
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

# pytest loads this file at its start, also in the controller, which must not import TensorFlow.
if TYPE_CHECKING:
    from dalitf_conformance.support.bridge import Bridge


def pytest_pycollect_makemodule() -> None:
    """Half of that time goes to this library. Every child inherits it from the worker."""
    with suppress(ImportError):
        importlib.import_module("libcst")


@pytest.fixture
def ndd() -> Any:
    module = importlib.import_module("nvidia.dali.experimental.dynamic")
    # DALI 2.4 parses each file that calls an operator, to find constant arguments. These two of
    # its own pass none and take 2 s in every process. Without their text, it skips them.
    for name in ("_tensor.py", "_batch.py"):
        path = str(Path(module.__path__[0], name))
        linecache.cache[path] = (0, None, [], path)
    return module


@pytest.fixture
def device(bridge: "Bridge") -> str:
    return bridge.device.kind
