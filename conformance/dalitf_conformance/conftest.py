import pytest

from dalitf_harness.worker.hooks import start


def pytest_configure(config: pytest.Config) -> None:
    start(config, fixtures="dalitf_conformance.support.fixtures")
