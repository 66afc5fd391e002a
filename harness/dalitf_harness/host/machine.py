"""Facts about the host that are available without importing TensorFlow."""

import importlib.util
import os
import platform
import re
from pathlib import Path

from dalitf_reports.model.results import Problem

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
