"""The usual reasons why a pipeline that runs in DALI alone goes wrong in TensorFlow."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from dalitf_harness.diagnosis.findings import Finding
from dalitf_harness.pipeline_check.standalone_run import StandaloneRun
from dalitf_harness.pipeline_check.target import PipelineTarget, declarations_without
from dalitf_reports.text import join_truncated, pluralize

_INPUTS = """Give each a name=, and feed it from a tf.data.Dataset:
  dali_tf.experimental.DALIDatasetWithInputs(pipeline, input_datasets={%s}, ...)
A dataset never calls iter_setup or feed_input.
To try the rest here, name that dataset, or the function that makes it, as the PIPELINE."""


def blocking_problems(survey: StandaloneRun) -> Iterator[Finding]:
    """Problems that no declaration can avoid."""
    if survey.python_operators:
        yield Finding(
            "FAULT",
            f"the pipeline has Python operators: {', '.join(survey.python_operators)}",
            "The dataset runs a serialized copy of the pipeline, which cannot hold Python code.\n"
            "Use DALI's own operators, or move the code into a source= or a dataset.map().",
        )
    yield from _source_problems(survey)
    for problem in _data_problems(survey):
        if survey.shape_guesses:  # With another batch size, for example, the data may be right.
            advice = "\n".join([problem.advice, *survey.shape_guesses]).strip()
            problem = replace(problem, level="not run", advice=advice)
        yield problem


def _source_problems(run: StandaloneRun) -> Iterator[Finding]:
    if run.has_split_source:
        yield Finding(
            "FAULT",
            "an external source has num_outputs, which a dataset does not support",
            "Give each output an external source of its own.",
        )
    if any(source.raises_at_end for source in run.sources):
        yield Finding(
            "FAULT",
            "an external source has cycle='raise', which a dataset does not support",
            "Remove cycle, and the dataset ends with the source. With cycle='quiet' it repeats.",
        )
    if names := run.unfed_inputs:
        # DALI's own names for unnamed operators start with two underscores.
        names = ["NAME" if name.startswith("__") else name for name in names]
        inputs = ", ".join(f"{name!r}: ..." for name in names)
        summary = f"nothing feeds {pluralize(len(names), 'external source')}"
        yield Finding("not run", summary, _INPUTS % inputs)


def _data_problems(run: StandaloneRun) -> Iterator[Finding]:
    if not (run.batches or run.unfed_inputs or run.python_operators):
        advice = "A source must give at least one whole batch."
        yield Finding("FAULT", "the pipeline ends before its first batch", advice)
    for index, steps in enumerate(zip(*run.batches, strict=True)):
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
    if not all(source.is_uniform for source in run.sources):
        yield Finding(
            "FAULT",
            "a source gives a batch whose samples differ in shape",
            "A dataset passes each batch of a source as one tensor. Give the external source\n"
            "batch=False, and let it return one sample at a time.",
        )


def risk_notes(survey: StandaloneRun, target: PipelineTarget) -> Iterator[Finding]:
    yield from _file_notes(survey, target)
    yield from _batch_size_notes(survey, target)
    if "device_id" in survey.adjusted:
        device_id = survey.adjusted["device_id"]
        yield Finding(
            "note",
            f"the pipeline is run with device_id={device_id}, not its own",
            "Without a GPU, the pipeline and the dataset both need device_id=None; with one, its\n"
            "number. The dataset's default is 0." + _where_to_set("device_id", survey),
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


def _file_notes(run: StandaloneRun, target: PipelineTarget) -> Iterator[Finding]:
    if run.origin.stop_reason:
        advice = "After it, only the statements that the pipeline depends on were run."
        yield Finding("note", run.origin.stop_reason, advice)
    if target.notebook and (lines := target.notebook.omitted_lines):
        yield Finding(
            "note", f"code that is not Python was skipped, first at {target.place(lines[0])}"
        )
    if others := run.origin.others:
        summary = f"{target.name} gives {len(others) + 1} pipelines, and the first is checked"
        yield Finding(
            "note", summary, f"For the next, name {shlex.quote(f'{target.path}:{others[0]}')}"
        )


def _batch_size_notes(run: StandaloneRun, target: PipelineTarget) -> Iterator[Finding]:
    size = run.options["batch_size"]
    if "batch_size" in run.adjusted:
        advice = _where_to_set("batch_size", run).strip() or "Set it with --arg batch_size=N."
        summary = f"the pipeline states no batch_size, so {size} is used"
        yield Finding("note", summary, f"{advice} Give the dataset the same.")
    is_guess = "batch_size" in {*run.guesses, *run.adjusted}
    for line in declarations_without(target, "batch_size") if size != 1 else ():
        yield Finding(
            "note" if is_guess else "FAULT",
            f"{target.place(line)} declares a dataset without batch_size",
            f"The dataset's own, which is 1 by default, overrides the pipeline's {size}.",
        )


def _where_to_set(name: str, run: StandaloneRun) -> str:
    is_in_file = name in run.origin.unreachable
    return f"\nSet {name} where the Pipeline is made, at {run.origin.place}." * is_in_file
