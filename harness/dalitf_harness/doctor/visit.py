"""The whole examination. This process imports nothing that could kill it."""

import importlib
import math
from collections.abc import Iterator
from pathlib import Path

from dalitf_harness.doctor import remedies
from dalitf_harness.doctor.packages import absences, conflicts
from dalitf_harness.findings import Finding
from dalitf_harness.inventory import DALI, TENSORFLOW, installed
from dalitf_harness.isolation.messages import Outcome
from dalitf_harness.isolation.remote import CallFailed, Remote
from dalitf_harness.settings import Settings
from dalitf_harness.worker.startup import prepare_environment

_IMPORT_LIMIT = 60.0
_FRAMEWORKS = (("TensorFlow", "tensorflow", TENSORFLOW), ("DALI", "nvidia.dali", DALI))


def visit(settings: Settings) -> Iterator[Finding]:
    yield from conflicts(settings)
    if absent := list(absences(settings)):
        yield from absent
        return
    prepare_environment(settings)
    with Remote(settings.timeout_scale) as remote:
        for title, module, packages in _FRAMEWORKS:
            try:
                version, folder = remote.call(_import, module, limit=_IMPORT_LIMIT)
            except CallFailed as failure:
                yield _import_failure(title, packages, failure.outcome)
                return
            yield Finding("ok", f"{title} {version} imports from {folder}")
        try:
            yield from remote.call(_examine, settings, limit=math.inf)  # Each try has its own.
        except CallFailed as failure:
            evidence = f"{failure}\n{failure.outcome.stack}".strip()
            yield Finding("not run", "the plugin could not be examined", evidence=evidence)


def _import(name: str) -> tuple[str, Path]:
    module = importlib.import_module(name)
    return module.__version__, Path(module.__file__ or "").parent


def _examine(settings: Settings) -> list[Finding]:
    from dalitf_harness.doctor.examination import examine  # It imports TensorFlow.

    return examine(settings)


def _import_failure(title: str, packages: str, outcome: Outcome) -> Finding:
    summary = f"{title} cannot be imported"
    if outcome.signal == "SIGILL":
        advice = "It uses instructions, such as AVX, that this processor or emulator does not have."
        return Finding("FAULT", summary, advice, evidence=outcome.message)
    commands = [line for package in installed(packages)[:1] for line in remedies.reinstall(package)]
    advice = "Restore its files, and the versions of NumPy and the rest that it asks for:"
    evidence = "\n".join([outcome.message, *outcome.stack.splitlines()[:1]])
    return Finding("FAULT", summary, advice * bool(commands), commands, evidence)
