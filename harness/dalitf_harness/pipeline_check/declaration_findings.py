"""Prints the declaration that fits after running it, and tries the file's own declaration."""

from collections.abc import Iterator

from dalitf_harness.config.settings import STOCK_MODULE
from dalitf_harness.diagnosis.findings import Finding, Level
from dalitf_harness.isolation.child_process import CallFailed
from dalitf_harness.pipeline_check.declaration import declaration_of
from dalitf_harness.pipeline_check.runner import PipelineRunner
from dalitf_harness.pipeline_check.standalone_run import StandaloneRun

# DALI has no public way to change these after the constructor.
_ATTRIBUTES = {"device_id": "_device_id", "batch_size": "_max_batch_size"}
_VARIABLE = "dali_pipeline"


def suggest_declaration(runner: PipelineRunner, run: StandaloneRun) -> Finding:
    """The finding is `ok` only if its code gave a batch, exactly as it is printed."""
    if not run.call:
        arguments = "\n".join(f"    {line}," for line in declaration_of(run).arguments())
        return Finding("ok", "these dataset arguments fit the batches seen:", arguments)
    code = _code(runner, run, sets_attributes=True)
    try:
        runner.call(runner.through_plugin(run).run_as_printed, code)
    except CallFailed as failure:
        advice = ["After the change, this declaration fits:"]
        if runner.settings.device == "cpu" and ("device_id" in run.adjusted or run.own_declaration):
            advice.insert(0, "Without a GPU, each pipeline and dataset needs device_id=None.")
        return Finding(
            "note",
            f"{runner.target.name} does not run on this host without a change to the file",
            "\n".join([*advice, "", _code(runner, run, sets_attributes=False), "", ""]),
            evidence=runner.evidence(failure),
        )
    remarks = ["Its batch_size, num_threads and device_id override the pipeline's."]
    if runner.settings.module != STOCK_MODULE and b"plugin.tf" in runner.target.source:
        remarks.append(
            f"In the file too, import {runner.settings.module} in place of {STOCK_MODULE}."
        )
    advice = ["", code, "", *remarks]
    return Finding("ok", "this declaration fits the batches seen:", "\n".join(advice))


def try_own_declaration(runner: PipelineRunner, run: StandaloneRun) -> Iterator[Finding]:
    if not run.own_declaration:
        return
    subject = f"the file's own declaration, at {run.own_declaration},"
    try:
        runner.call(runner.through_plugin(run).run_own_declaration, len(run.batches))
    except CallFailed as failure:
        advice = "\n".join(["Use the arguments above.", *run.shape_guesses])
        level: Level = "not run" if run.shape_guesses else "FAULT"
        yield Finding(level, f"{subject} fails", advice, evidence=runner.evidence(failure))
    else:
        yield Finding("ok", f"{subject} works with device_id={run.options['device_id']}")


def _code(runner: PipelineRunner, run: StandaloneRun, *, sets_attributes: bool) -> str:
    setup, call = list(run.origin.setup), run.call
    names = [name for name in run.origin.unreachable if name in _ATTRIBUTES and sets_attributes]
    if names:
        setup.append(f"{_VARIABLE} = {call}")
        for name in names:
            comment = f"Better: give the Pipeline {name}={run.adjusted[name]}."
            setup.append(f"{_VARIABLE}.{_ATTRIBUTES[name]} = {run.adjusted[name]}  # {comment}")
        call = _VARIABLE
    return declaration_of(run).code(
        call, runner.settings.module, setup, imports_tensorflow=not run.origin.has_own_tf
    )
