"""A test that takes `dali_tf` runs in one process aside, which has the reference loaded.

In pytest's own process the reference would shut NVIDIA's plugin out, and a TensorFlow that has
run an op cannot fork.
"""

from concurrent.futures import ProcessPoolExecutor
from inspect import signature
from multiprocessing import get_context

import pytest

from plugin.aside import call


@pytest.fixture(scope="session")
def dali_tf():
    """Here the other process. There, the test gets the plugin's module in its place."""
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
