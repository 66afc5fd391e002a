"""The fixtures of every check."""

import gc
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from dalitf_conformance.support.bridge import CPU, Bridge, current_bridge
from dalitf_conformance.support.properties import ForAll
from dalitf_harness import context


def pytest_itemcollected(item: pytest.Item) -> None:
    if "for_all" in getattr(item, "fixturenames", ()):
        item.add_marker("generated")


@pytest.fixture
def bridge() -> Bridge:
    """The subject, on the run's device."""
    # This frees what earlier checks left. The collector then skips the modules that they imported.
    gc.collect()
    gc.freeze()
    return current_bridge()


@pytest.fixture
def cpu_bridge(bridge: Bridge) -> Bridge:
    """The subject on the CPU in every tier, for what `tf.data` or DALI offers only there."""
    return bridge.on(CPU)


@pytest.fixture
def for_all() -> ForAll:
    return ForAll(context.current().settings)


@pytest.fixture
def folder() -> Iterator[Path]:
    """An empty folder. Unlike `tmp_path`, it is removed even if the check crashes."""
    path = Path(tempfile.mkdtemp(dir=context.current().scratch))
    yield path
    shutil.rmtree(path, ignore_errors=True)
