from dalitf_harness.worker.runner import start


def pytest_configure(config):
    start(config, fixtures="dalitf_conformance.fixtures")
