"""The elements of an input reach the pipeline unchanged."""

import numpy as np
import tensorflow as tf
from nvidia.dali import fn, types

from dalitf_conformance.support.arrays import DTYPES, noise
from dalitf_conformance.support.bridge import Bridge
from dalitf_conformance.support.data import image_folder, picture, read
from dalitf_conformance.support.expect import expect_batches, refused_or_right
from dalitf_conformance.support.inputs import (
    MODES,
    as_input,
    by_sample,
    echo,
    expect_all,
    expect_echo,
    listed,
    listed_batches,
    padded,
    split,
    whole_batches,
)
from dalitf_conformance.support.marks import cases, requirement
from dalitf_conformance.support.oracles import cycled
from dalitf_conformance.support.signatures import assorted, samples_of
from dalitf_harness.context import note


@requirement("INPUT-001")
@cases("dtype", DTYPES)
@cases("mode", MODES)
def test_bits(bridge: Bridge, mode: str, dtype: str) -> None:
    expect_echo(bridge, mode, noise(dtype, (12, 5, 7)), 3)


@requirement("INPUT-001")
@cases("mode", MODES)
def test_ranks(bridge: Bridge, mode: str) -> None:
    for shape in [(2, 3, 1, 2, 3, 2, 1, 2)[:rank] for rank in range(9)] + [(1,), (1, 1, 1)]:
        note(what := f"samples of shape {shape}")
        expect_echo(bridge, mode, noise("int16", (8, *shape)), 2, what)


@requirement("INPUT-001")
@cases("mode", MODES)
def test_batch_sizes(bridge: Bridge, mode: str) -> None:
    for batch_size in (1, 7, 33, 257, 1030):
        note(what := f"batch size {batch_size}")
        expect_echo(bridge, mode, noise("int32", (3 * batch_size, 2)), batch_size, what)


@requirement("INPUT-001")
@cases(("batch_size", "steps"), ((130, 2), (1, 70)), ids=("large_batch", "late_step"))
@cases("mode", MODES)
def test_every_type_at_scale(bridge: Bridge, mode: str, batch_size: int, steps: int) -> None:
    data = samples_of(assorted(len(DTYPES)), count=batch_size * steps)
    inputs = {part.dtype.name: as_input(bridge, mode, part, batch_size) for part in data}
    dataset = echo(bridge, inputs, DTYPES, batch_size)
    expect_all(bridge, dataset, whole_batches(*data, batch_size=batch_size))


@requirement("INPUT-001")
@cases("mode", MODES)
def test_large_samples(bridge: Bridge, mode: str) -> None:
    expect_echo(bridge, mode, noise("uint8", (2, 17 * 2**20 + 3)), 2)


@requirement("INPUT-001")
@cases("mode", MODES)
def test_long_run(bridge: Bridge, mode: str) -> None:
    expect_echo(bridge, mode, noise("int64", (2 * 1100,)), 2)


@requirement("INPUT-001")
@cases("mode", MODES)
def test_float64_is_refused_or_right(bridge: Bridge, mode: str) -> None:
    samples = np.arange(8, dtype="float64") + 2**40
    inputs = {"x": as_input(bridge, mode, samples, 2)}
    pipeline = bridge.pipeline(lambda: fn.cast(fn.external_source(name="x"), dtype=types.INT64), 2)
    with refused_or_right():
        dataset = bridge.dataset(pipeline, tf.int64, inputs=inputs)
        expect_all(bridge, dataset, whole_batches(samples.astype("int64"), batch_size=2))


@requirement("INPUT-002")
def test_batches_of_varying_size(bridge: Bridge) -> None:
    sizes = (3, 8, 1, 8, 8, 2, 7, 1, 1, 5)
    batches = [noise("int32", (size, 1 + step % 3), step) for step, size in enumerate(sizes)]
    inputs = {"x": listed_batches(bridge, batches)}
    expect_all(bridge, echo(bridge, inputs, ["int32"], 8), [(batch,) for batch in batches])


@requirement("INPUT-002")
def test_short_last_batch(bridge: Bridge) -> None:
    for count in (1, 5, 10, 19):
        expect_echo(bridge, "batch", noise("int64", (count,)), 4, f"{count} samples")


@requirement("INPUT-002")
def test_short_last_batch_of_several_inputs(bridge: Bridge) -> None:
    data = samples_of(assorted(5), count=2 * 70 + 33)
    inputs = {part.dtype.name: as_input(bridge, "batch", part, 70) for part in data}
    expected = list(zip(*(split(part, 70) for part in data), strict=True))
    expect_all(bridge, echo(bridge, inputs, list(inputs), 70), expected)


@requirement("INPUT-002")
def test_short_batches_under_declared_shapes(bridge: Bridge) -> None:
    """A plugin may refuse to squeeze a short batch, but must not give it a wrong shape."""
    samples = noise("int32", (9, 3, 1))
    inputs = {"x": as_input(bridge, "batch", samples, 4)}
    pipeline = bridge.pipeline(lambda: fn.external_source(name="x"), 4)
    exact = bridge.dataset(pipeline, tf.int32, (None, 3, 1), inputs=inputs)
    expect_all(bridge, exact, [(batch,) for batch in split(samples, 4)])
    *whole, short = [(batch[..., 0],) for batch in split(samples, 4)]
    iterator = bridge.iterate(bridge.dataset(pipeline, tf.int32, (None, 3), inputs=inputs))
    expect_batches(bridge.step(iterator, len(whole)), whole, "squeezed")
    with refused_or_right():
        expect_batches(bridge.step(iterator, 2), [short], "the short batch, squeezed")


@requirement("INPUT-003")
@cases("rank", (1, 2, 4))
def test_samples_of_varying_shape(bridge: Bridge, rank: int) -> None:
    shapes = 1 + noise("uint8", (20, rank), rank) % 5
    samples = [noise("int16", shape.tolist(), seed) for seed, shape in enumerate(shapes)]

    def graph() -> tuple[object, object]:
        node = fn.external_source(name="x")
        return fn.pad(node), fn.shapes(node)

    inputs = {"x": bridge.feed(listed(samples))}
    dataset = bridge.dataset(bridge.pipeline(graph, 4), (tf.int16, tf.int64), inputs=inputs)
    expected = [
        (padded(samples[first : first + 4]), shapes[first : first + 4].astype("int64"))
        for first in range(0, 20, 4)
    ]
    expect_all(bridge, dataset, expected)


@requirement("INPUT-003")
def test_samples_that_barely_differ(bridge: Bridge) -> None:
    """In each batch of the second input one sample differs, and may even keep its volume."""
    size, odd_ones = 35, [(1, (3, 2)), (17, (2, 4)), (34, (3, 3)), (34, (6, 1))]
    batches = [
        [noise("int32", shape if n == odd else (2, 3), n) for n in range(size)]
        for odd, shape in odd_ones
    ]
    labels = noise("int64", (size * len(batches),))
    inputs = {
        "x": by_sample(bridge, labels),
        "y": bridge.feed(listed([sample for batch in batches for sample in batch])),
    }
    pipeline = bridge.pipeline(
        lambda: [fn.external_source(name="x"), fn.pad(fn.external_source(name="y"))], size
    )
    dataset = bridge.dataset(pipeline, (tf.int64, tf.int32), inputs=inputs)
    expect_all(bridge, dataset, list(zip(split(labels, size), map(padded, batches), strict=True)))


@requirement("INPUT-003")
def test_empty_samples_among_others(bridge: Bridge) -> None:
    counts = (0, 2, 1, 3, 0, 1, 2, 1, 0, 0, 0, 4)
    samples = [noise("float32", (count, 4), seed) for seed, count in enumerate(counts)]
    pipeline = bridge.pipeline(lambda: fn.pad(fn.external_source(name="x")), 3)
    dataset = bridge.dataset(pipeline, tf.float32, inputs={"x": bridge.feed(listed(samples))})
    expect_all(bridge, dataset, [(padded(samples[n : n + 3]),) for n in range(0, 12, 3)])


@requirement("INPUT-003")
def test_encoded_images(cpu_bridge: Bridge) -> None:
    files = sorted(image_folder("png").glob("*/*.png"))
    inputs = {"x": listed([np.fromfile(file, "uint8") for file in files])}
    pipeline = cpu_bridge.pipeline(lambda: fn.decoders.image(fn.external_source(name="x")), 5)
    pictures = np.stack([picture(number) for number in range(len(files))])
    dataset = cpu_bridge.dataset(pipeline, tf.uint8, inputs=inputs)
    expect_all(cpu_bridge, dataset, whole_batches(pictures, batch_size=5))


@requirement("INPUT-004")
@cases("count", (2, 3, 24))
def test_several_inputs(bridge: Bridge, count: int) -> None:
    """The names have different orders in the dictionary, in the graph and in the alphabet."""
    names = [f"in{(5 * number + 1) % count}" for number in range(count)]
    data = {name: noise("int64", (12, 2), seed) for seed, name in enumerate(names)}
    inputs = {
        name: as_input(bridge, MODES[number % 2], data[name], 3)
        for number, name in enumerate(names[1:] + names[:1])
    }
    pipeline = bridge.pipeline(lambda: [fn.external_source(name=name) for name in names], 3)
    dataset = bridge.dataset(pipeline, (tf.int64,) * count, inputs=inputs)
    expect_all(bridge, dataset, whole_batches(*data.values(), batch_size=3))


@requirement("INPUT-004")
def test_odd_names(bridge: Bridge) -> None:
    names = ("x", "X", "xx", "a b", "a/b:0", "größe", "n" * 300)
    data = {name: noise("int32", (4,), seed) for seed, name in enumerate(names)}
    inputs = {name: by_sample(bridge, samples) for name, samples in data.items()}
    dataset = echo(bridge, inputs, ["int32"] * len(names), 2)
    expect_all(bridge, dataset, whole_batches(*data.values(), batch_size=2))


@requirement("INPUT-004")
def test_one_dataset_for_two_inputs(bridge: Bridge) -> None:
    samples = noise("int64", (8,))
    shared = by_sample(bridge, samples)
    dataset = echo(bridge, {"x": shared, "y": shared}, ["int64"] * 2, 2)
    expect_all(bridge, dataset, whole_batches(samples, samples, batch_size=2))


@requirement("INPUT-004")
def test_input_beside_a_reader(bridge: Bridge) -> None:
    fed, stored = noise("uint8", (12, 3)), noise("int32", (5, 2))
    pipeline = bridge.pipeline(lambda: (read(stored), fn.external_source(name="x")), 3)
    dataset = bridge.dataset(pipeline, (tf.int32, tf.uint8), inputs={"x": by_sample(bridge, fed)})
    expect_all(bridge, dataset, cycled(stored, fed, batch_size=3, steps=4))


@requirement("INPUT-004")
def test_no_inputs(bridge: Bridge) -> None:
    samples = noise("int32", (5, 2))
    dataset = bridge.dataset(bridge.pipeline(lambda: read(samples), 3), tf.int32, inputs={})
    expect_batches(bridge.take(dataset, 4), cycled(samples, batch_size=3, steps=4))


@requirement("INPUT-004")
def test_input_from_another_dali_dataset(cpu_bridge: Bridge) -> None:
    samples = noise("int32", (5, 2))
    first = cpu_bridge.dataset(cpu_bridge.pipeline(lambda: read(samples), 3), tf.int32)
    inputs = {"x": cpu_bridge.api.experimental.Input(first.take(6), batch=True)}
    dataset = echo(cpu_bridge, inputs, ["int32"], 3)
    expect_all(cpu_bridge, dataset, cycled(samples, batch_size=3, steps=6))


@requirement("INPUT-003")
@cases("mode", MODES)
def test_batch_of_empty_samples(cpu_bridge: Bridge, mode: str) -> None:
    """The second batch has no elements at all, which must not be taken for the end."""
    batches = [noise("float32", (2, rows, 4)) for rows in (3, 0, 1)]
    samples = listed([sample for batch in batches for sample in batch])
    pipeline = cpu_bridge.pipeline(lambda: fn.shapes(fn.external_source(name="x")), 2)
    dataset = cpu_bridge.dataset(
        pipeline, tf.int64, inputs={"x": as_input(cpu_bridge, mode, samples, 2)}
    )
    expect_all(
        cpu_bridge, dataset, [(np.array([batch.shape[1:]] * 2, "int64"),) for batch in batches]
    )
