"""Starting pytest on the suite, out of reach of the user's own pytest configuration."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import msgspec
import psutil

from dalitf_harness.gpus import installed_gpus
from dalitf_harness.isolation.processes import die_with_parent
from dalitf_harness.machine import usable_cores
from dalitf_harness.settings import Settings
from dalitf_harness.suite import area_directory, suite_directory
from dalitf_reports.catalogue import AREAS

_MOST_JOBS = 8
_CHECKS_WORTH_A_JOB = 40
_HOST_BYTES_PER_JOB = 2 << 30
_GPU_MIB_PER_JOB = 4096
_FOREIGN_VARIABLES = ("PYTEST_", "PYTHONOPTIMIZE", "PYTHONWARNINGS", "FORCE_COLOR", "PY_COLORS")
_SEARCH_PATHS = ("PYTHONPATH", "LD_LIBRARY_PATH", "DALITF_CACHE_DIR")


def default_jobs(settings: Settings, checks: int) -> int:
    limits = [
        _MOST_JOBS,
        usable_cores(),
        checks // _CHECKS_WORTH_A_JOB,
        psutil.virtual_memory().available // _HOST_BYTES_PER_JOB,
    ]
    if settings.device == "gpu":
        limits += [gpu.memory_mib // _GPU_MIB_PER_JOB for gpu in installed_gpus()[0]] or [1]
    return max(1, min(limits))


def launch(
    settings: Settings, workers: Sequence[str], scratch: Path, events: int, log: BinaryIO
) -> "subprocess.Popen[bytes]":
    """`workers` are pytest-xdist's `--tx` specifications; with none, pytest runs alone."""
    (scratch / "pytest.ini").write_text("[pytest]\n")
    (scratch / "settings.json").write_bytes(msgspec.json.encode(settings))
    wanted = {check_id.partition(".")[0] for check_id in settings.checks or ()}
    command = [
        *(sys.executable, "-m", "pytest", "-q", "--tb=short", "--import-mode=importlib"),
        *("-c", str(scratch / "pytest.ini"), "--strict-markers"),
        *(f"--{option}={suite_directory()}" for option in ("rootdir", "confcutdir")),
        *(f"-pno:{name}" for name in ("cacheprovider", "warnings", "faulthandler", "logging")),
        *("-p", "dalitf_harness.pytest_plugin", f"--dalitf-events={events}"),
        f"--dalitf-settings={scratch / 'settings.json'}",
        *(str(area_directory(area)) for area in AREAS if area in wanted),
    ]
    if workers:
        command += ["-p", "xdist.plugin", "--dist=worksteal", "--max-worker-restart=1"]
        command += [f"--tx={worker}" for worker in workers]
    return subprocess.Popen(
        command,
        cwd=scratch,
        env=_environment(scratch),
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        pass_fds=[events],
        start_new_session=True,
        preexec_fn=die_with_parent,
    )


def _environment(scratch: Path) -> dict[str, str]:
    kept = {k: v for k, v in os.environ.items() if not k.startswith(_FOREIGN_VARIABLES)}
    for name in _SEARCH_PATHS:
        if kept.get(name):
            parts = kept[name].split(os.pathsep)
            kept[name] = os.pathsep.join(str(Path(part).absolute()) for part in parts if part)
    return {**kept, "TMPDIR": str(scratch), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
