"""Reads the suite's settings from pytest's configuration."""

import argparse
import shlex
import sys
from pathlib import Path

import pytest

from dalitf_harness.config.options import run_settings
from dalitf_harness.config.settings import Settings

EVENTS_ATTRIBUTE = "dalitf_events"


_PREFIX = "dalitf_"


def is_controller(config: pytest.Config) -> bool:
    distributed = config.getoption("dist", "no") != "no" and config.getoption("tx", None)
    return bool(distributed) and not (hasattr(config, "workerinput") or config.option.collectonly)


def settings_of(config: pytest.Config) -> Settings:
    if path := config.getoption("dalitf_settings"):
        sent = getattr(config, "workerinput", {}).get("dalitf_settings")
        return Settings.decode(sent or Path(path).read_bytes())
    options = vars(config.option).items()
    ours = {name.removeprefix(_PREFIX): value for name, value in options if _PREFIX in name}
    return run_settings(argparse.Namespace(**ours), shlex.join(["pytest", *sys.argv[1:]]))
