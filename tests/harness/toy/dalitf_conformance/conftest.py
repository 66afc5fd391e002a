from dalitf_harness.worker.hooks import start


def pytest_configure(config):
    start(config, fixtures="dalitf_conformance.fixtures")
