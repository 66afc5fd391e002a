"""Shards on several devices: every physical GPU, or logical parts of the one device."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from nvidia.dali import fn

from dalitf_conformance.areas.sharding.layout import ShardLayout
from dalitf_conformance.support.arrays import Batch, numbered
from dalitf_conformance.support.bridge import CPU, Bridge, Dataset, as_batch
from dalitf_conformance.support.data import read
from dalitf_conformance.support.expect import expect_array, expect_batches, expect_equal
from dalitf_conformance.support.marks import cases, fresh_process, requirement
from dalitf_conformance.support.replicas import mirrored, per_replica, replicas

pytestmark = fresh_process
STEPS = 12


def _layout(bridges: Sequence[Bridge]) -> ShardLayout:
    """Uneven shards that rotate, so that no two replicas ever expect the same batch."""
    return ShardLayout(7 * len(bridges) + 1, len(bridges), 3, pad=True)


def _by_replica(strategy: Any, distributed: Any) -> list[tuple[Any, ...]]:
    iterator = iter(distributed)
    steps = [strategy.experimental_local_results(next(iterator)) for _ in range(STEPS)]
    return list(zip(*steps, strict=True))


def _expect_received(elements: Sequence[Any], expected: Sequence[Batch], bridge: Bridge) -> None:
    name = bridge.device.name
    expect_batches([as_batch(element) for element in elements], expected, name)
    for step, (tensor,) in enumerate(elements):
        where = tensor.backing_device
        expect_equal(where[where.rindex("/") :], name, f"{name}: batch {step}: device")


@requirement("SHARD-004")
def test_batches_in_turn(bridge: Bridge) -> None:
    bridges, whole = replicas(bridge, 3), ShardLayout(50, 1, 3)
    strategy, count = mirrored(bridges), len(bridges)
    distributed = strategy.distribute_datasets_from_function(
        lambda context: whole.dataset(bridge.on(CPU), context.input_pipeline_id)
    )
    batches = whole.batches(0, STEPS * count)
    for number, elements in enumerate(_by_replica(strategy, distributed)):
        _expect_received(elements, batches[number::count], bridges[number])


@requirement("SHARD-004")
def test_batches_in_parts(bridge: Bridge) -> None:
    bridges = replicas(bridge, 2)
    strategy, whole = mirrored(bridges), ShardLayout(50, 1, 3 * len(bridges))
    distributed = strategy.experimental_distribute_dataset(whole.dataset(bridge.on(CPU), 0))
    for number, elements in enumerate(_by_replica(strategy, distributed)):
        parts = [(np.split(batch, len(bridges))[number],) for (batch,) in whole.batches(0, STEPS)]
        _expect_received(elements, parts, bridges[number])


@requirement("SHARD-005")
@cases("placement", ["on_device", "fetched"])
def test_per_replica(bridge: Bridge, placement: str) -> None:
    bridges, on_device = replicas(bridge, 4), placement == "on_device"
    strategy, layout = mirrored(bridges), _layout(bridges)
    distributed = per_replica(
        strategy,
        lambda shard: layout.dataset(bridges[shard] if on_device else bridge.on(CPU), shard),
        on_device=on_device,
    )
    for _ in ("a first iterator", "a second"):
        for shard, elements in enumerate(_by_replica(strategy, distributed)):
            _expect_received(elements, layout.batches(shard, STEPS), bridges[shard])


@requirement("SHARD-006")
def test_placed_by_hand(bridge: Bridge) -> None:
    bridges = replicas(bridge, 3)
    layout = _layout(bridges)
    iterators = [each.iterate(layout.dataset(each, n)) for n, each in enumerate(bridges)]
    received: list[list[Any]] = [[] for _ in bridges]
    for _ in range(STEPS):
        for each, iterator, elements in zip(bridges, iterators, received, strict=True):
            with each.scope():
                elements.append(next(iterator))
    for shard, elements in enumerate(received):
        _expect_received(elements, layout.batches(shard, STEPS), bridges[shard])


@requirement("SHARD-007")
def test_training_step(bridge: Bridge) -> None:
    """The samples are one-hot, so each weight counts the times that its sample was seen."""
    bridges = replicas(bridge, 2)
    strategy, layout = mirrored(bridges), _layout(bridges)
    one_hot = np.eye(layout.samples, dtype=np.float32)

    def shard(number: int) -> Dataset:
        options = {"shard_id": number, "num_shards": layout.shards, "pad_last_batch": True}
        pipeline = bridges[number].pipeline(lambda: read(one_hot, **options), layout.batch_size)
        return bridges[number].dataset(pipeline, tf.float32, (layout.batch_size, layout.samples))

    with strategy.scope():
        weights = tf.Variable(tf.zeros(layout.samples), aggregation=tf.VariableAggregation.SUM)

    def ascend(batch: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            score = tf.reduce_sum(batch * weights)
        weights.assign_add(tape.gradient(score, weights))

    train = tf.function(lambda it: strategy.run(ascend, next(it)), autograph=False)
    iterator = iter(per_replica(strategy, shard))
    expected = np.zeros(layout.samples, np.float32)
    for step in range(STEPS):
        train(iterator)
        for number in range(layout.shards):
            expected += one_hot[layout.batches(number, step + 1)[step][0]].sum(axis=0)
        for number, copy in enumerate(strategy.experimental_local_results(weights)):
            expect_array(copy.numpy(), expected, f"weights of replica {number} after step {step}")


@requirement("SHARD-008")
@cases("pipeline_device", ["same", "other"])
def test_every_device_id(bridge: Bridge, pipeline_device: str) -> None:
    bridges, layout = replicas(bridge, 1), ShardLayout(10, 1, 3)
    assert len(bridges) > 1, f"expected several physical GPUs, got {len(bridges)}"
    for number, each in enumerate(bridges):
        maker = each if pipeline_device == "same" else bridges[number - 1]
        pipeline = maker.pipeline(lambda: fn.copy(read(numbered(10)).gpu()), layout.batch_size)
        iterator = each.iterate(each.dataset(pipeline, tf.int64))
        with each.scope():
            elements = [next(iterator) for _ in range(STEPS)]
        _expect_received(elements, layout.batches(0, STEPS), each)
