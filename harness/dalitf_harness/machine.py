"""What can be learnt of the host and its packages without importing TensorFlow."""

import importlib.metadata
import importlib.util
import os
import platform
import re
from functools import cache
from pathlib import Path

from dalitf_harness.gpus import installed_gpus
from dalitf_harness.settings import Settings
from dalitf_harness.suite import SUITE_VERSION
from dalitf_reports.model import Environment, Plugin, Problem

_NEEDED = {
    "tensorflow": "TensorFlow (pip install tensorflow)",
    "nvidia.dali": "DALI (pip install nvidia-dali-cuda120)",
}


@cache
def installed_packages() -> dict[str, str]:
    found = importlib.metadata.distributions()
    named = ((package.metadata["Name"] or "", package) for package in found)
    return {name.lower().replace("_", "-"): package.version for name, package in [*named][::-1]}


def installed_version(pattern: str) -> str:
    packages = installed_packages()
    return next((packages[name] for name in packages if re.fullmatch(pattern, name)), "")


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
        tensorflow=installed_version(r"(tensorflow|tf-nightly)(-cpu|-gpu)?"),
        keras=installed_version(r"keras(-nightly)?"),
        dali=installed_version(r"nvidia-dali(-nightly|-weekly)?-cuda\d+"),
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
