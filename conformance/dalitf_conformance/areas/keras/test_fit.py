"""Training."""

from typing import Any

import tensorflow as tf
from nvidia.dali import fn, types

from dalitf_conformance.areas.keras.regression import (
    BATCH_SIZE,
    FEATURES,
    SAMPLES,
    STEPS_PER_EPOCH,
    TARGETS,
    TRUTH,
    compiled,
    dataset_of,
    descended,
    expect_close,
    linear_model,
)
from dalitf_conformance.support.bridge import Bridge, Dataset
from dalitf_conformance.support.data import image_folder
from dalitf_conformance.support.expect import expect_equal
from dalitf_conformance.support.marks import cases, fresh_process, requirement, time_limit
from dalitf_conformance.support.oracles import cycled
from dalitf_conformance.support.replicas import mirrored, per_replica, replicas

# The first check in a process also imports Keras and, on a GPU, starts cuBLAS.
pytestmark = time_limit(30)
EPOCHS = 2


def _expect_descent(bridge: Bridge, dataset: Dataset, steps: int | None, **options: Any) -> None:
    """An epoch is one pass over the data, so it does not matter if Keras keeps its iterator."""
    with bridge.scope():
        model = linear_model(**options)
        model.fit(dataset, epochs=EPOCHS, steps_per_epoch=steps, shuffle=False, verbose=0)
        total, weights = int(model.optimizer.iterations.numpy()), model.get_weights()
    expect_equal(total, EPOCHS * STEPS_PER_EPOCH, "training steps")
    batches = cycled(FEATURES, TARGETS, batch_size=BATCH_SIZE, steps=total)
    expect_close(weights, descended(batches), 0.01, "weights, against NumPy's descent")


def _with_inputs(bridge: Bridge, rounds: int | None) -> Dataset:
    inputs = {
        name: bridge.feed(tf.data.Dataset.from_tensor_slices(values).repeat(rounds))
        for name, values in (("features", FEATURES), ("targets", TARGETS))
    }
    pipeline = bridge.pipeline(
        lambda: [fn.external_source(name=name, device=bridge.device.kind) for name in inputs],
        BATCH_SIZE,
    )
    shapes = ((BATCH_SIZE, len(TRUTH)), (BATCH_SIZE, 1))
    return bridge.dataset(pipeline, (tf.float32, tf.float32), shapes, inputs=inputs)


@requirement("KERAS-001")
@cases("mode", ["traced", "eager"])
def test_regression(bridge: Bridge, mode: str) -> None:
    dataset = dataset_of(bridge, FEATURES, TARGETS)
    _expect_descent(bridge, dataset, STEPS_PER_EPOCH, run_eagerly=mode == "eager")


@requirement("KERAS-001")
def test_several_steps_per_execution(cpu_bridge: Bridge) -> None:
    dataset = dataset_of(cpu_bridge, FEATURES, TARGETS)
    _expect_descent(cpu_bridge, dataset, STEPS_PER_EPOCH, steps_per_execution=3)


@requirement("KERAS-001")
def test_endless_inputs(bridge: Bridge) -> None:
    _expect_descent(bridge, _with_inputs(bridge, rounds=None), STEPS_PER_EPOCH)


@requirement("KERAS-001")
def test_image_classifier(bridge: Bridge) -> None:
    classes, root = 10, str(image_folder("png"))

    def pictures(batch_size: int, **shuffling: Any) -> Dataset:
        def graph() -> tuple[Any, Any]:
            files, labels = fn.readers.file(file_root=root, **shuffling)
            pixels = fn.resize(fn.decoders.image(files), size=(4, 4), dtype=types.FLOAT) / 128 - 1
            return fn.reshape(pixels, shape=[48]), fn.cast(labels, dtype=types.INT64)

        shapes = ((batch_size, 48), (batch_size,))
        return bridge.dataset(bridge.pipeline(graph, batch_size), (tf.float32, tf.int64), shapes)

    training, validation = pictures(8, random_shuffle=True, initial_fill=10), pictures(5)
    with bridge.scope():
        layer = tf.keras.layers.Dense(classes, kernel_initializer="zeros")
        loss = tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        model = tf.keras.Sequential([tf.keras.Input((48,)), layer])
        compiled(model, loss, rate=1.0, metrics=["sparse_categorical_accuracy"])
        history = model.fit(
            training,
            epochs=3,
            steps_per_epoch=20,
            validation_data=validation,
            validation_steps=2,
            shuffle=False,
            verbose=0,
        ).history
    expect_equal(history["val_sparse_categorical_accuracy"][-1], 1.0, "validation accuracy")
    losses = history["val_loss"]
    falling = losses == sorted(losses, reverse=True) and losses[-1] < 0.2
    assert falling, f"validation loss: expected a fall from 2.3 to below 0.2, got {losses}"


@requirement("KERAS-004")
def test_epochs_of_take(cpu_bridge: Bridge) -> None:
    dataset = dataset_of(cpu_bridge, FEATURES, TARGETS).take(STEPS_PER_EPOCH)
    _expect_descent(cpu_bridge, dataset, steps=None)


@requirement("KERAS-004")
def test_epochs_of_finite_inputs(cpu_bridge: Bridge) -> None:
    _expect_descent(cpu_bridge, _with_inputs(cpu_bridge, rounds=1), steps=None)


@requirement("KERAS-005")
@fresh_process
def test_mirrored(bridge: Bridge) -> None:
    """The first weight can be learned only from the first shard, and the last from the last."""
    bridges = replicas(bridge, 2)
    strategy, shards = mirrored(bridges), len(bridges)
    features = FEATURES.copy()
    features[SAMPLES // shards :, 0] = 0
    features[: SAMPLES * (shards - 1) // shards, -1] = 0
    reading = {"num_shards": shards, "stick_to_shard": True}
    distributed = per_replica(
        strategy,
        lambda n: dataset_of(bridges[n], features, features @ TRUTH, shard_id=n, **reading),
    )
    with strategy.scope():
        model = linear_model()
    model.fit(distributed, epochs=2, steps_per_epoch=20 * shards**2, shuffle=False, verbose=0)
    expect_close(model.get_weights(), TRUTH, 0.1, "weights")
