"""What can be learnt of the host and its packages without importing TensorFlow."""

import importlib.util
import os
import platform
import re
import sys
from pathlib import Path

from msgspec.structs import replace

from dalitf_harness.gpus import installed_gpus
from dalitf_harness.inventory import DALI, TENSORFLOW, installed_version
from dalitf_harness.settings import Settings
from dalitf_harness.suite import SUITE_VERSION
from dalitf_reports.model import Environment, Plugin, Problem

_NEEDED = {
    "tensorflow": "TensorFlow (pip install tensorflow)",
    "nvidia.dali": "DALI (pip install nvidia-dali-cuda120)",
}


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0))
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return max(1, min(cores, round(int(quota) / int(period))))
    except (OSError, ValueError):
        return cores


def missing_software() -> Problem | None:
    missing = [advice for module, advice in _NEEDED.items() if not module_folder(module)]
    if not missing:
        return None
    return Problem("environment", f"this Python environment lacks {' and '.join(missing)}")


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
        cpu=_cpu_name(),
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


def module_folder(module: str) -> Path | None:
    """Where a package is installed, found without importing it."""
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError):
        return None
    return Path(spec.origin).parent if spec and spec.origin else None


def _cpu_name() -> str:
    found = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found.group(1) if found else platform.machine()


def _uses_legacy_keras() -> bool:
    return os.environ.get("TF_USE_LEGACY_KERAS", "").lower() in ("1", "true")
