"""The steps of `dalitf check`, in order."""

from collections.abc import Iterator

from dalitf_harness.diagnosis.findings import Finding
from dalitf_harness.diagnosis.load_failures import load_faults
from dalitf_harness.isolation.child_process import CallFailed
from dalitf_harness.pipeline_check.checkpoint import try_checkpoint
from dalitf_harness.pipeline_check.comparison import compare
from dalitf_harness.pipeline_check.declaration import declaration_of
from dalitf_harness.pipeline_check.pitfalls import blocking_problems, risk_notes
from dalitf_harness.pipeline_check.runner import PipelineRunner
from dalitf_harness.pipeline_check.sharding import try_sharding
from dalitf_harness.pipeline_check.standalone_run import GpuNeeded, StandaloneRun
from dalitf_harness.subject.preflight import identify_subject
from dalitf_reports.errors import InputError
from dalitf_reports.text import printable

_INPUT_ERROR = f"{InputError.__name__}: "


def check_pipeline(runner: PipelineRunner) -> Iterator[Finding]:
    try:
        identify_subject(runner.settings)
    except CallFailed as failure:
        yield from load_faults(failure.outcome, runner.settings)
        return
    try:
        standalone = runner.run_standalone()
    except CallFailed as failure:
        yield _failure_alone(runner, failure)
        return
    yield from risk_notes(standalone, runner.target)
    if found := list(blocking_problems(standalone)):
        yield from found
        return
    yield _declared(standalone, runner.settings.module)
    yield (compared := compare(runner, standalone))
    if compared.level == "ok":
        yield try_checkpoint(runner, standalone)
        yield from try_sharding(runner, standalone)
    else:
        yield Finding("not run", "a checkpoint and sharding, which need equal batches first")


def _failure_alone(runner: PipelineRunner, failure: CallFailed) -> Finding:
    evidence = runner.evidence(failure)
    if failure.outcome.error_type == InputError.__name__:
        raise InputError(printable(evidence.removeprefix(_INPUT_ERROR)))
    if failure.outcome.error_type == GpuNeeded.__name__:
        return Finding("not run", "the pipeline needs a GPU", "Add --device gpu.")
    advice = "The plugin was not used in this step."
    return Finding("FAULT", "the pipeline fails in DALI alone", advice, evidence=evidence)


def _declared(standalone: StandaloneRun, module: str) -> Finding:
    code = declaration_of(standalone).code(standalone.call, module)
    return Finding(
        "ok",
        "this declaration fits the batches seen:",
        f"\n{code}\n\nIts batch_size, num_threads and device_id override the pipeline's.",
    )
