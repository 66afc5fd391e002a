"""Finite inputs: the queue is drained, and each iterator reads the inputs independently."""

import pytest
import tensorflow as tf
from nvidia.dali import fn

from dalitf_conformance.support.arrays import noise
from dalitf_conformance.support.bridge import CPU, Bridge
from dalitf_conformance.support.executors import Executor, needs_dynamic
from dalitf_conformance.support.expect import expect_batches, refused_or_right
from dalitf_conformance.support.inputs import (
    MODES,
    as_input,
    by_sample,
    echo,
    expect_all,
    expect_echo,
    whole_batches,
)
from dalitf_conformance.support.marks import cases, requirement
from dalitf_conformance.support.oracles import cycled
from dalitf_harness.context import note


@requirement("INPUT-005")
@cases("depth", (1, 2, 3, 5, 9, 17))
@cases("mode", MODES)
def test_drain(bridge: Bridge, mode: str, depth: int) -> None:
    for steps in sorted({0, depth - 1, depth, depth + 1, 2 * depth + 1}):
        note(what := f"an input of {steps} batches")
        samples = noise("int64", (2 * steps,), steps)
        expect_echo(bridge, mode, samples, 2, what, executor=Executor(depth=depth))


@requirement("INPUT-005")
@cases("kind", ("pipelined", pytest.param("dynamic", marks=needs_dynamic)))
def test_drain_on_executor(bridge: Bridge, kind: str) -> None:
    for mode, depth, steps in (("sample", 1, 5), ("batch", 4, 2), ("sample", 3, 9)):
        note(what := f"{steps} batches by {mode} at depth {depth}")
        samples = noise("int64", (2 * steps, 3))
        expect_echo(bridge, mode, samples, 2, what, executor=Executor(kind, depth))


@requirement("INPUT-005")
@cases(("cpu_depth", "gpu_depth"), ((3, 1), (2, 4)))
def test_separated_is_refused_or_right(bridge: Bridge, cpu_depth: int, gpu_depth: int) -> None:
    executor = Executor("separated", cpu_depth, gpu_depth)
    for mode, count in (("sample", 24), ("batch", 24), ("sample", 2)):
        with refused_or_right():
            what = f"{count} samples by {mode}"
            expect_echo(bridge, mode, noise("int64", (count,)), 2, what, executor=executor)


@requirement("INPUT-005")
def test_short_batch_of_samples_is_dropped(bridge: Bridge) -> None:
    for count in (1, 3, 5, 7, 11, 18):
        expect_echo(bridge, "sample", noise("int64", (count,)), 4, f"{count} samples")


@requirement("INPUT-005")
@cases("shortest", (0, 1, 2, 3))
def test_shortest_input_ends(bridge: Bridge, shortest: int) -> None:
    for length in (2, 10):
        data = [noise("int64", (length if n == shortest else 16,), n) for n in range(4)]
        inputs = {f"in{n}": as_input(bridge, MODES[n % 2], data[n], 2) for n in range(4)}
        dataset = echo(bridge, inputs, ["int64"] * 4, 2)
        expect_all(bridge, dataset, whole_batches(*data, batch_size=2), f"{length} samples")


@requirement("INPUT-005")
@cases("steps", (0, 1, 5))
def test_end_is_final(bridge: Bridge, steps: int) -> None:
    samples = noise("int64", (2 * steps + 1,))
    iterator = bridge.iterate(echo(bridge, {"x": by_sample(bridge, samples)}, ["int64"], 2))
    expect_batches(bridge.step(iterator, steps + 1), whole_batches(samples, batch_size=2))
    for attempt in range(5):
        expect_batches(bridge.step(iterator, 1), [], f"call {attempt} after the end")


@requirement("INPUT-005")
def test_endless_input(bridge: Bridge) -> None:
    samples = noise("int64", (5, 2))
    inputs = {"x": by_sample(bridge, tf.data.Dataset.from_tensor_slices(samples).repeat())}
    dataset = echo(bridge, inputs, ["int64"], 3)
    expect_batches(bridge.take(dataset, 20), cycled(samples, batch_size=3, steps=20))


@requirement("INPUT-006")
@cases("mode", MODES)
def test_each_iterator_starts_over(bridge: Bridge, mode: str) -> None:
    samples = noise("int64", (12, 2))
    dataset = echo(bridge, {"x": as_input(bridge, mode, samples, 2)}, ["int64"], 2)
    expected = whole_batches(samples, batch_size=2)
    for number, steps in enumerate((7, 0, 1, 5, 7, 7)):
        expect_batches(bridge.take(dataset, steps), expected[:steps], f"iterator {number}")


@requirement("INPUT-006")
def test_interleaved_iterators(bridge: Bridge) -> None:
    samples = noise("int64", (12, 2))
    dataset = echo(bridge, {"x": by_sample(bridge, samples)}, ["int64"], 2)
    expected = whole_batches(samples, batch_size=2)
    iterators = [bridge.iterate(dataset) for _ in range(3)]
    for step in range(7):
        for number, iterator in enumerate(iterators):
            what = f"iterator {number}, step {step}"
            expect_batches(bridge.step(iterator, 1), expected[step : step + 1], what)


@requirement("INPUT-006")
def test_repeat_gives_epochs(cpu_bridge: Bridge) -> None:
    samples = noise("int64", (7, 2))
    dataset = echo(cpu_bridge, {"x": by_sample(cpu_bridge, samples)}, ["int64"], 2)
    expect_all(cpu_bridge, dataset.repeat(3), whole_batches(samples, batch_size=2) * 3)


@requirement("INPUT-006")
@cases("kind", ("input", "source"))
def test_each_iterator_reads_new_data(bridge: Bridge, kind: str) -> None:
    """The data changes between epochs, so a plugin must not keep what it has read."""
    samples = noise("int64", (6, 2))
    current = list(samples)
    if kind == "input":
        with tf.device(CPU.name):
            spec = tf.TensorSpec(2, tf.int64)
            generated = tf.data.Dataset.from_generator(current.__iter__, output_signature=spec)
        dataset = echo(bridge, {"x": by_sample(bridge, generated)}, ["int64"], 2)
    else:
        pipeline = bridge.pipeline(lambda: fn.external_source(current, batch=False), 2)
        dataset = bridge.dataset(pipeline, tf.int64, inputs={})
    for epoch in range(3):
        expect_all(bridge, dataset, whole_batches(samples + epoch, batch_size=2), f"epoch {epoch}")
        current[:] = samples + epoch + 1


@requirement("INPUT-001")
@cases("mode", MODES)
def test_input_that_can_be_read_only_once(bridge: Bridge, mode: str) -> None:
    """A plugin that looks at the first element with an iterator of its own loses that element."""
    samples = noise("int64", (10, 2))
    stream = iter(samples)
    with tf.device(CPU.name):
        once = tf.data.Dataset.from_generator(
            lambda: stream, output_signature=tf.TensorSpec(None, tf.int64)
        )
    dataset = echo(bridge, {"x": as_input(bridge, mode, once, 2)}, ["int64"], 2)
    expect_all(bridge, dataset, whole_batches(samples, batch_size=2))
