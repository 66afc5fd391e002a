"""The steps of a trial, in their order."""

from collections.abc import Iterator

from dalitf_harness.doctor.loading import load_faults
from dalitf_harness.findings import Finding
from dalitf_harness.isolation.remote import CallFailed
from dalitf_harness.readiness import identified
from dalitf_harness.trial.checkpoint import try_checkpoint
from dalitf_harness.trial.comparison import compare
from dalitf_harness.trial.declaration import declaration_of
from dalitf_harness.trial.runner import Runner
from dalitf_harness.trial.sharding import try_sharding
from dalitf_harness.trial.survey import Survey
from dalitf_harness.trial.traps import hazards, obstacles
from dalitf_reports.errors import InputError
from dalitf_reports.text import printable

_INPUT_ERROR = f"{InputError.__name__}: "


def trial(runner: Runner) -> Iterator[Finding]:
    try:
        identified(runner.settings)
    except CallFailed as failure:
        yield from load_faults(failure.outcome, runner.settings)
        return
    try:
        survey = runner.survey()
    except CallFailed as failure:
        yield _failure_alone(runner, runner.evidence(failure))
        return
    yield from hazards(survey, runner.target)
    if found := list(obstacles(survey)):
        yield from found
        return
    yield _declared(survey, runner.settings.module)
    yield (compared := compare(runner, survey))
    if compared.level == "ok":
        yield try_checkpoint(runner, survey)
        yield from try_sharding(runner, survey)
    else:
        yield Finding("not run", "a checkpoint and sharding, which need equal batches first")


def _failure_alone(runner: Runner, evidence: str) -> Finding:
    if evidence.startswith(_INPUT_ERROR):
        raise InputError(printable(evidence.removeprefix(_INPUT_ERROR)))
    wants_gpu = any(words in evidence for words in ("CUDA", "CPU_ONLY_DEVICE_ID", "GPU operator"))
    if wants_gpu and runner.settings.device == "cpu":
        return Finding("not run", "the pipeline needs a GPU", "Add --device gpu.", (), evidence)
    advice = "No plugin has touched it yet."
    return Finding("FAULT", "the pipeline fails in DALI alone", advice, evidence=evidence)


def _declared(survey: Survey, module: str) -> Finding:
    code = declaration_of(survey).code(survey.call, module)
    return Finding(
        "ok",
        "this declaration fits the batches seen:",
        f"\n{code}\n\nIts batch_size, num_threads and device_id override the pipeline's.",
    )
