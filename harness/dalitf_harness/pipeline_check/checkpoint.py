"""Saves the iterator half-way, and restores it in another process."""

from tempfile import TemporaryDirectory

from dalitf_harness.diagnosis.findings import Finding
from dalitf_harness.isolation.child_process import CallFailed
from dalitf_harness.pipeline_check.batches import difference
from dalitf_harness.pipeline_check.parameters import PIPELINE_SIGNATURE
from dalitf_harness.pipeline_check.runner import PipelineRunner
from dalitf_harness.pipeline_check.standalone_run import StandaloneRun
from dalitf_reports.text import first_line


def try_checkpoint(runner: PipelineRunner, survey: StandaloneRun) -> Finding:
    if "enable_checkpointing" not in PIPELINE_SIGNATURE.parameters:
        return Finding("note", "no checkpoint: this version of DALI has no checkpoints")
    plugin_run = runner.through_plugin(survey)
    before = after = max(1, len(survey.batches) // 2)  # A new iterator is at batch 0 anyway.
    with TemporaryDirectory(prefix="dalitf-") as folder:
        try:
            saved = runner.call(plugin_run.save, f"{folder}/iterator", before, after)
        except CallFailed as failure:
            return _save_failure(failure, runner, survey)
        try:
            restored = runner.call(plugin_run.restore, f"{folder}/iterator", after)
        except CallFailed as failure:
            summary = "a checkpoint is saved, but cannot be restored"
            return Finding("FAULT", summary, evidence=runner.evidence(failure))
    if differs := difference(restored, saved.following):
        return Finding(
            "FAULT", f"a restored checkpoint does not resume where it was saved: {differs}"
        )
    return Finding(
        "ok",
        f"a checkpoint before batch {before} resumes exactly, in another process",
        "" if saved.was_enabled else "For that, give the pipeline enable_checkpointing=True.",
    )


def _save_failure(failure: CallFailed, runner: PipelineRunner, survey: StandaloneRun) -> Finding:
    evidence = runner.evidence(failure)
    is_refusal = failure.outcome.status == "failed"
    if is_refusal and (survey.sources or any(survey.on_gpu)):
        reason = "with external sources" if survey.sources else "on a GPU"
        summary = f"no checkpoint: it is refused {reason}"
        return Finding("note", summary, evidence=first_line(evidence))
    if failure.outcome.error_type == "UnimplementedError":
        return Finding(
            "note", "no checkpoint: the plugin does not support checkpoints", evidence=evidence
        )
    if not survey.has_checkpointing:
        summary = "no checkpoint: the pipeline asks for none, and with one it fails"
        return Finding("note", summary, evidence=evidence)
    return Finding("FAULT", "a checkpoint cannot be saved", evidence=evidence)
