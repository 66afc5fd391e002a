"""The part of pytest's command line that depends on where a host has the suite installed."""

import os
import shlex

from dalitf_harness.config.suite import area_directory, suite_directory

# What pytest-xdist's gateway runs on a remote host, before pytest starts there.
PREPARE_REMOTE = f"""
import os
from {__name__} import pytest_variables
from dalitf_harness.worker.host_features import missing_features
areas, allow_host_network = channel.receive()
os.environ.update(pytest_variables(areas))
channel.send(missing_features(allow_host_network))
"""


def pytest_variables(areas: list[str]) -> dict[str, str]:
    """Variables, because pytest-xdist sends the command line itself to every host unchanged."""
    options = [
        *("-c", os.devnull),
        *(f"--{option}={suite_directory()}" for option in ("rootdir", "confcutdir")),
        *(str(area_directory(area)) for area in areas),
    ]
    return {"PYTEST_ADDOPTS": shlex.join(options), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
