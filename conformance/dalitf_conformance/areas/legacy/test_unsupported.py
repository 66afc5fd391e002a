"""What NVIDIA's `Dali` op refuses, or gets wrong, in its types, shapes and pipelines."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from dalitf_conformance.areas.legacy.running import DTYPES, expect_outputs, op, run_op
from dalitf_conformance.support import arrays
from dalitf_conformance.support.arrays import noise
from dalitf_conformance.support.bridge import CPU, Bridge
from dalitf_conformance.support.datasets import DatasetCase, readers
from dalitf_conformance.support.executors import Executor, needs_dynamic
from dalitf_conformance.support.expect import expect_batches, refused, refused_or_right
from dalitf_conformance.support.marks import cases, gpu_only, requirement
from dalitf_conformance.support.oracles import cycled
from dalitf_conformance.support.refusals import expect_refused_or_right
from dalitf_harness import context

PRODUCED = (*arrays.DTYPES, "float64")
OTHER_DTYPES = [dtype for dtype in PRODUCED if dtype not in DTYPES]
SAMPLES = noise("int32", (4, 3, 4))
UNEVEN = [noise("int32", (extent, 2), extent) for extent in (1, 3)]
# Other forms of the shape (2, 3, last).
SHAPE_FORMS: dict[str, Callable[[int], Any]] = {
    "unknown_batch": lambda last: (None, 3, last),
    "unknown_extent": lambda last: (2, None, last),
    "minus_one": lambda last: (2, -1, last),
    "tensor_shape": lambda last: tf.TensorShape([2, None, last]),
    "array": lambda last: np.array([2, 3, last]),
}


def is_wider(produced: str, declared: str) -> bool:
    return np.dtype(produced).itemsize > np.dtype(declared).itemsize


def accepted(bridge: Bridge, produced: str, declared: str, length: int = 64) -> str:
    """What arrives of an output whose type is not the declared one. Nothing should."""
    context.note(f"{produced} declared as {declared}")
    samples = noise(produced, (4, length))
    with refused_or_right():
        (output,) = op(bridge, readers(bridge, [samples], 4), [declared], shapes=[(4, length)])
        is_declared = (output.dtype.name, output.shape) == (declared, (4, length))
        is_copy = is_declared and output.numpy().tobytes().startswith(samples.tobytes())
        return f"the bytes of {produced}" if is_copy else f"other data for {produced}"
    return ""


def expect_refused_in_any_place(bridge: Bridge, produced: str, declared: str) -> None:
    right, wrong = list(noise(declared, (2, 3))), list(noise(produced, (2, 3)))
    for place, outputs, sparse in (
        ("the last of three outputs", [right, right, wrong], []),
        ("a sparse output", [wrong], [True]),
        ("an output after a sparse one", [right, wrong], [True, False]),
        ("the third batch", [right + right + wrong], []),
    ):
        options = {"shapes": [()] * len(outputs), "sparse": sparse, "batch_size": 2}
        with refused(f"{produced} declared as {declared} in {place}"):
            run_op(bridge, readers(bridge, outputs, 2), [declared] * len(outputs), 3, **options)


@requirement("LEGACY-006")
@cases(("produced", "declared"), (("int32", "int64"), ("int32", "float32"), ("float32", "uint8")))
def test_wrong_type(bridge: Bridge, produced: str, declared: str) -> None:
    tries = [(bridge, produced, declared, 64)]
    if is_wider(produced, declared):  # A write past one buffer can go unnoticed, most on a GPU.
        pairs = [(wide, narrow) for wide in PRODUCED for narrow in DTYPES if is_wider(wide, narrow)]
        tries += [(bridge.on(CPU), *pair, 64 << number % 8) for number, pair in enumerate(pairs)]
    for each in tries:
        if got := accepted(*each):
            raise AssertionError(f"declared as {each[2]}: expected an error, got {got}")
    if np.dtype(produced).itemsize == np.dtype(declared).itemsize:
        expect_refused_in_any_place(bridge.on(CPU), produced, declared)
    elif is_wider(produced, declared):
        context.note(f"{produced} declared as {declared}")
        cpu = bridge.on(CPU)
        for power in range(4, 19):  # A write past a large buffer can go unnoticed.
            pipeline = readers(cpu, [noise(produced, (2, 1 << power))], 2)
            with refused(f"{produced} declared as {declared} in a sparse output"):
                op(cpu, pipeline, [declared], shapes=[()], sparse=[True], batch_size=2)


@requirement("LEGACY-006")
@cases("declared", DTYPES)
def test_every_other_type_declared_as(bridge: Bridge, declared: str) -> None:
    others = [dtype for dtype in PRODUCED if dtype != declared and not is_wider(dtype, declared)]
    if got := [*filter(None, (accepted(bridge, produced, declared) for produced in others))]:
        raise AssertionError(f"declared as {declared}: expected an error, got {', '.join(got)}")


@requirement("LEGACY-008")
@cases("dtype", OTHER_DTYPES)
def test_sparse_of_another_type_is_refused_or_right(cpu_bridge: Bridge, dtype: str) -> None:
    with refused_or_right():
        expect_outputs(cpu_bridge, [[noise(dtype, (n, 2), n) for n in (1, 3)]], [True], 2)


@requirement("LEGACY-008")
@gpu_only
def test_sparse_on_a_gpu_is_refused_or_right(bridge: Bridge) -> None:
    with refused_or_right():
        expect_outputs(bridge, [UNEVEN], [True], 2)


@requirement("LEGACY-009")
@cases("sparse", (False, True), ids=("dense", "sparse"))
def test_empty_output_is_never_wrong(cpu_bridge: Bridge, sparse: bool) -> None:
    for shape in ((0,), (0, 4), (4, 0)):
        with refused_or_right():
            outputs = [list(SAMPLES), [noise("float32", shape)], list(SAMPLES[::-1])]
            expect_outputs(cpu_bridge, outputs, [False, sparse, False], 2)


@requirement("LEGACY-005")
@cases("form", SHAPE_FORMS)
def test_shape_in_another_form(bridge: Bridge, form: str) -> None:
    run = partial(run_op, bridge, readers(bridge, [SAMPLES], 2), ["int32"], 3, batch_size=2)
    with refused_or_right():
        expect_batches(run(shapes=[SHAPE_FORMS[form](4)]), cycled(SAMPLES, batch_size=2, steps=3))
    with refused(f"an output of shape (2, 3, 4) declared as {SHAPE_FORMS[form](2)}"):
        run(shapes=[SHAPE_FORMS[form](2)])


@requirement("LEGACY-005")
def test_no_shapes_are_refused_or_right(bridge: Bridge) -> None:
    with refused_or_right():
        actual = run_op(bridge, readers(bridge, [SAMPLES], 2), ["int32"], 3, batch_size=2)
        expect_batches(actual, cycled(SAMPLES, batch_size=2, steps=3))


@requirement("LEGACY-003")
@needs_dynamic
def test_separated_and_dynamic_executor(bridge: Bridge) -> None:
    case = DatasetCase(bridge, "legacy_op", [SAMPLES])
    separated: dict[str, Any] = {**Executor("separated").legacy_options, "exec_dynamic": True}
    make = partial(case.dataset, **separated)
    expect_refused_or_right(bridge, make, case.batches(5), ends=False)


@requirement("LEGACY-001")
@cases("kind", ("source", "batched_source"))
def test_pipeline_with_a_source(bridge: Bridge, kind: str) -> None:
    pipeline = DatasetCase(bridge, kind, [SAMPLES]).pipeline()
    case = DatasetCase(bridge, "legacy_op", [SAMPLES])
    expect_refused_or_right(bridge, partial(case.dataset, of=pipeline), case.batches(3), ends=False)
