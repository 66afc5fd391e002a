"""Describes the software and hardware that a subject is tested on."""

import os
import platform
import sys

from msgspec.structs import replace

from dalitf_harness.config.settings import Settings
from dalitf_harness.config.suite import SUITE_VERSION
from dalitf_harness.host.gpus import installed_gpus
from dalitf_harness.host.machine import (
    cpu_name,
    usable_cores,
)
from dalitf_harness.host.packages import DALI, TENSORFLOW, installed_version
from dalitf_reports.model.results import Environment, Plugin


def describe_machine(settings: Settings) -> Environment:
    gpus, driver = installed_gpus()
    notes = [os.environ.get("DALITF_NOTE", "")]
    if gpus and settings.device == "cpu":
        notes.append(f"{gpus[0].name} was not used: add --device gpu")
    return Environment(
        suite=SUITE_VERSION,
        plugin=Plugin(
            name=settings.plugin,
            directory=settings.plugin_dir,
            has_loader=settings.plugin_dir is None,
        ),
        python=platform.python_version(),
        tensorflow=installed_version(TENSORFLOW),
        keras=installed_version(r"keras(-nightly)?"),
        dali=installed_version(DALI),
        numpy=installed_version("numpy"),
        platform=platform.platform(),
        cpu=cpu_name(),
        cores=usable_cores(),
        gpus=gpus,
        driver=driver,
        seed=settings.seed,
        depth=settings.depth,
        command=settings.command,
        notes=tuple(filter(None, notes)),
    )


def with_imported_versions(environment: Environment) -> Environment:
    """The versions that were really imported, which a package's name need not tell."""
    return replace(
        environment,
        tensorflow=sys.modules["tensorflow"].__version__,
        dali=sys.modules["nvidia.dali"].__version__,
        keras=installed_version("tf-keras") if _uses_legacy_keras() else environment.keras,
    )


def _uses_legacy_keras() -> bool:
    return os.environ.get("TF_USE_LEGACY_KERAS", "").lower() in ("1", "true")
