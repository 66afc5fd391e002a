"""The usual reasons why a pipeline that runs in DALI alone goes wrong in TensorFlow."""

from collections.abc import Iterator

from dalitf_harness.diagnosis.findings import Finding
from dalitf_harness.pipeline_check.standalone_run import StandaloneRun
from dalitf_harness.pipeline_check.target import PipelineTarget, declarations_without
from dalitf_reports.text import join_truncated

_INPUTS = """Feed each from a tf.data.Dataset:
  dali_tf.experimental.DALIDatasetWithInputs(pipeline, input_datasets={%s}, ...)
To try the rest here, give each external source a source= with a little data."""


def blocking_problems(survey: StandaloneRun) -> Iterator[Finding]:
    """Problems that no declaration can avoid."""
    if survey.python_operators:
        yield Finding(
            "FAULT",
            f"the pipeline has Python operators: {', '.join(survey.python_operators)}",
            "The dataset runs a serialized copy of the pipeline, which cannot hold Python code.\n"
            "Use DALI's own operators, or move the code into a source= or a dataset.map().",
        )
    if survey.has_split_source:
        yield Finding(
            "FAULT",
            "an external source has num_outputs, which a dataset does not support",
            "Give each output an external source of its own.",
        )
    if names := survey.unfed_inputs:
        inputs = ", ".join(f"{name!r}: ..." for name in names)
        yield Finding(
            "not run",
            f"nothing feeds the external source {join_truncated(names)}",
            _INPUTS % inputs,
        )
    elif not survey.batches:
        yield Finding("FAULT", "the pipeline ends before its first batch")
    for index, steps in enumerate(zip(*survey.batches, strict=True)):
        for step, output in enumerate(steps):
            if len(shapes := list(dict.fromkeys(output.shapes))) > 1:
                yield Finding(
                    "FAULT",
                    f"output {index} is not uniform: batch {step} has samples of the shapes "
                    + join_truncated([str(shape) for shape in shapes], 3),
                    "A batch becomes one tensor. None in output_shapes lets a size change between\n"
                    "batches, never within one. Use fn.pad, fn.resize or fn.crop.",
                )
                break


def risk_notes(survey: StandaloneRun, target: PipelineTarget) -> Iterator[Finding]:
    size = survey.options["batch_size"]
    if "batch_size" in survey.adjusted:
        advice = "Set it with --arg batch_size=N, and give the dataset the same."
        yield Finding("note", f"the pipeline states no batch_size, so {size} is used", advice)
    if size != 1:
        for line in declarations_without(target, "batch_size"):
            yield Finding(
                "FAULT",
                f"{target.path}:{line} declares a dataset without batch_size",
                f"The dataset's own, which is 1 by default, overrides the pipeline's {size}.",
            )
    if "device_id" in survey.adjusted:
        yield Finding(
            "note",
            f"the pipeline is run with device_id={survey.adjusted['device_id']}, not its own",
            "Without a GPU, the pipeline and the dataset both need device_id=None; with one, its\n"
            "number. The dataset's default is 0.",
        )
    if "seed" in survey.adjusted:
        advice = "Without one, a pipeline with random operators gives other batches on every run."
        yield Finding(
            "note", f"the pipeline has no seed, so {survey.adjusted['seed']} is used", advice
        )
    for index, output in enumerate(survey.batches[0] if survey.batches else ()):
        if output.dtype == "float64":
            advice = "NVIDIA's plugin refuses it. Use fn.cast(..., dtype=types.FLOAT)."
            yield Finding("note", f"output {index} is float64", advice)
        if any(0 in shape for batch in survey.batches for shape in batch[index].shapes):
            advice = "NVIDIA's plugin fails on a batch without elements. Pad it to a size of 1."
            yield Finding("note", f"output {index} has empty samples", advice)
