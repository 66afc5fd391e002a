"""The checks that need TensorFlow and DALI imported. Each probe runs in a child process."""

import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from dalitf_harness.config.settings import Settings
from dalitf_harness.diagnosis import remedies
from dalitf_harness.diagnosis.findings import Finding
from dalitf_harness.diagnosis.load_failures import load_failure, rebuild_advice, stale_libraries
from dalitf_harness.doctor import probes
from dalitf_harness.doctor.gpu_checks import check_gpu
from dalitf_harness.host.packages import DALI, installed
from dalitf_harness.isolation.child_process import CallFailed
from dalitf_harness.subject.preflight import identify_subject

_LIMIT = 10.0


def check_plugin(settings: Settings) -> list[Finding]:
    findings = list(_subject(settings))
    if settings.device == "gpu":
        findings += check_gpu(settings, is_loaded=findings[0].level == "ok")
    return [*findings, *_bytecode()]


def _subject(settings: Settings) -> Iterator[Finding]:
    try:
        plugin = identify_subject(settings, None if settings.plugin == "reference" else _LIMIT)
    except CallFailed as failure:
        yield load_failure(failure.outcome, settings)
        return
    path = Path(plugin.library.path) if plugin.library else None
    yield Finding("ok", f"{settings.module} loads {path or ''}".strip())
    yield from stale_libraries(plugin, settings)
    if error := probes.error_of(settings, _LIMIT, probes.run_dali, "cpu"):
        commands = [command for dali in installed(DALI)[:1] for command in remedies.reinstall(dali)]
        yield Finding("FAULT", "DALI alone cannot run a pipeline", "", commands, error)
    elif error := probes.error_of(settings, _LIMIT, probes.run_bridge, settings, "cpu"):
        summary = "the plugin cannot deliver a batch on the CPU"
        yield Finding("FAULT", summary, *rebuild_advice(settings, path), evidence=error)
    else:
        yield Finding("ok", "the plugin delivers a batch on the CPU")


def _bytecode() -> Iterator[Finding]:
    cached = Path(sys.modules["tensorflow"].__cached__)
    if not cached.exists():
        packages = Path(sys.modules["tensorflow"].__file__ or "").parents[1]
        command = shlex.join([sys.executable, "-m", "compileall", "-qq", "-j0", str(packages)])
        yield Finding("note", "TensorFlow has no bytecode, which slows every start", "", [command])
