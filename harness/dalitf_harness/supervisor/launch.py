"""Starts pytest on the suite, without the user's own pytest configuration."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from dalitf_harness.config.settings import Settings
from dalitf_harness.host.gpus import installed_gpus
from dalitf_harness.host.machine import available_memory, usable_cores
from dalitf_harness.isolation.processes import die_with_parent
from dalitf_harness.worker.location import pytest_variables

_MAX_JOBS = 8
_MIN_CHECKS_PER_JOB = 40
_HOST_BYTES_PER_JOB = 2 << 30
_GPU_MIB_PER_JOB = 4096
_REMOVED_VARIABLES = ("PYTEST_", "PYTHONOPTIMIZE", "PYTHONWARNINGS", "FORCE_COLOR", "PY_COLORS")
_SEARCH_PATHS = ("PYTHONPATH", "LD_LIBRARY_PATH", "DALITF_CACHE_DIR")


def default_jobs(settings: Settings, checks: int) -> int:
    limits = [
        _MAX_JOBS,
        usable_cores(),
        checks // _MIN_CHECKS_PER_JOB,
        available_memory() // _HOST_BYTES_PER_JOB,
    ]
    if settings.device == "gpu":
        limits += [gpu.memory_mib // _GPU_MIB_PER_JOB for gpu in installed_gpus()[0]] or [1]
    return max(1, min(limits))


def launch(
    settings: Settings, workers: Sequence[str], scratch: Path, events: int, log: BinaryIO
) -> "subprocess.Popen[bytes]":
    """`workers` are pytest-xdist's `--tx` specifications; with none, pytest runs alone."""
    (scratch / "settings.json").write_bytes(settings.encode())
    command = [
        *(sys.executable, "-m", "pytest", "-q", "--tb=short", "--import-mode=importlib"),
        "--strict-markers",
        *(f"-pno:{name}" for name in ("cacheprovider", "warnings", "faulthandler", "logging")),
        *("-p", "dalitf_harness.pytest_plugin", f"--dalitf-events={events}"),
        f"--dalitf-settings={scratch / 'settings.json'}",
    ]
    if workers:
        # A socket server that has lost its worker accepts the next call, and never answers.
        restarts = int(not any("socket=" in worker for worker in workers))
        command += ["-p", "xdist.plugin", "--dist=worksteal", f"--max-worker-restart={restarts}"]
        command += [f"--tx={worker}" for worker in workers]
    return subprocess.Popen(
        command,
        cwd=scratch,
        env=_environment(scratch) | pytest_variables(settings.areas),
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        pass_fds=[events],
        start_new_session=True,
        preexec_fn=die_with_parent,
    )


def _environment(scratch: Path) -> dict[str, str]:
    kept = {k: v for k, v in os.environ.items() if not k.startswith(_REMOVED_VARIABLES)}
    for name in _SEARCH_PATHS:
        if kept.get(name):
            parts = kept[name].split(os.pathsep)
            kept[name] = os.pathsep.join(str(Path(part).absolute()) for part in parts if part)
    return {**kept, "TMPDIR": str(scratch)}
