"""A test that takes `dali_tf` runs in a separate process, which has loaded the reference.

In pytest's own process the reference would conflict with NVIDIA's plugin, and a TensorFlow that has
run an op cannot fork.
"""

from concurrent.futures import ProcessPoolExecutor
from inspect import signature
from multiprocessing import get_context

import pytest

from plugin.subprocess_main import call


@pytest.fixture(scope="session")
def dali_tf():
    """The other process. In that process, the test gets the plugin's module instead."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        yield process


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    arguments = {name: pyfuncitem.funcargs[name] for name in signature(pyfuncitem.obj).parameters}
    if not (process := arguments.pop("dali_tf", None)):
        return None
    pending = process.submit(call, str(pyfuncitem.path), pyfuncitem.originalname, arguments)
    if failure := pending.result(timeout=900):
        pytest.fail(failure, pytrace=False)
    return True
