"""Compares the plugin's batches with those of DALI alone."""

from dalitf_harness.diagnosis.findings import Finding
from dalitf_harness.isolation.child_process import CallFailed
from dalitf_harness.pipeline_check.batches import difference
from dalitf_harness.pipeline_check.declaration import declaration_of
from dalitf_harness.pipeline_check.runner import PipelineRunner
from dalitf_harness.pipeline_check.standalone_run import StandaloneRun


def compare(runner: PipelineRunner, survey: StandaloneRun) -> Finding:
    try:
        batches = runner.call(runner.through_plugin(survey).batches, runner.steps)
    except CallFailed as failure:
        summary = "the plugin fails on a pipeline that DALI alone runs"
        tried = ", ".join(declaration_of(survey).arguments())
        return Finding("FAULT", summary, f"It was given {tried}.", (), runner.evidence(failure))
    differs = difference(batches, survey.batches)
    if differs is None:
        count = f"{len(batches)} batches" if len(batches) != 1 else "1 batch"
        return Finding("ok", f"the plugin gives the same bytes as DALI alone, over {count}")
    if is_repeatable(runner, survey):
        return Finding("FAULT", f"the plugin differs from DALI alone: {differs}")
    return Finding(
        "not run",
        "the batches cannot be compared: two runs in DALI alone differ from each other",
        "Give each source a random generator of its own, with a seed, and no state that it shares\n"
        "with another. Seed it in __iter__, which a dataset may call more than once.",
    )


def is_repeatable(runner: PipelineRunner, survey: StandaloneRun) -> bool:
    try:
        return runner.with_target(is_second_run=True).run_standalone().batches == survey.batches
    except CallFailed:
        return False
