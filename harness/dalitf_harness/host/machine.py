"""Facts about the host that are available without importing TensorFlow."""

import importlib.util
import os
import platform
import re
from pathlib import Path

import psutil

from dalitf_harness.host import cgroups
from dalitf_reports.model.results import Problem

_NEEDED = {
    "tensorflow": "TensorFlow (pip install tensorflow)",
    "nvidia.dali": "DALI (pip install nvidia-dali-cuda120)",
}


def usable_cores() -> int:
    return max(1, round(min(len(os.sched_getaffinity(0)), cgroups.cpu_limit())))


def available_memory() -> int:
    """In bytes, within the limits of a container."""
    return int(min(psutil.virtual_memory().available, cgroups.free_memory()))


def missing_software() -> Problem | None:
    missing = [advice for module, advice in _NEEDED.items() if not module_folder(module)]
    if not missing:
        return None
    return Problem("environment", f"this Python environment lacks {' and '.join(missing)}")


def module_folder(module: str) -> Path | None:
    """Where a package is installed, found without importing it."""
    try:
        spec = importlib.util.find_spec(module)
    except (ImportError, ValueError):
        return None
    return Path(spec.origin).parent if spec and spec.origin else None


def cpu_name() -> str:
    found = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found.group(1) if found else platform.machine()
