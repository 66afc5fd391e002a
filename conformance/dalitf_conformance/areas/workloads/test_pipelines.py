"""Real pipelines give the batches that they give in DALI alone."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from nvidia.dali import fn

from dalitf_conformance.areas.legacy.running import run_op
from dalitf_conformance.areas.workloads import files
from dalitf_conformance.areas.workloads.pipelines import BATCH_SIZE, WORKLOADS, Workload, augmented
from dalitf_conformance.support.bridge import CPU, Bridge
from dalitf_conformance.support.expect import expect_batches
from dalitf_conformance.support.marks import cases, requirement
from dalitf_conformance.support.oracles import standalone

# More than two epochs.
STEPS = 6


@requirement("WORK-001")
@cases("name", WORKLOADS)
def test_read_by_dali(bridge: Bridge, name: str) -> None:
    workload = WORKLOADS[name]
    expected = standalone(workload.pipeline(bridge), STEPS)
    expect_batches(bridge.take(workload.dataset(bridge), STEPS), expected)


@requirement("WORK-001")
def test_training_beside_validation(bridge: Bridge) -> None:
    """Validation starts anew after each epoch, while the training iterator lives on."""
    training, validation = WORKLOADS["mixed_precision"], WORKLOADS["webdataset"]
    iterator, dataset = bridge.iterate(training.dataset(bridge)), validation.dataset(bridge)
    expected, trained = standalone(validation.pipeline(bridge), 2), []
    for epoch in range(2):
        trained += bridge.step(iterator, 3)
        expect_batches(bridge.take(dataset, 2), expected, f"validation {epoch}")
    expect_batches(trained, standalone(training.pipeline(bridge), 6), "training")


def _decoding(node: Callable[[str], Any]) -> Workload:
    """`node` makes the external source of a name."""
    return Workload(
        lambda device: (augmented(node("image"), device, 32), node("label")),
        (("float32", (32, 32, 3)), ("int64", ())),
    )


def _decoding_from_python() -> Workload:
    numbers = 2 * list(range(files.SAMPLES))
    samples = {
        "image": [np.frombuffer(files.jpeg(number), "uint8").copy() for number in numbers],
        "label": [np.array(number, "int64") for number in numbers],
    }
    return _decoding(lambda name: fn.external_source(samples[name], batch=False))


@requirement("WORK-002")
@cases("feeder", ("tfrecord_dataset", "source"))
def test_encoded_images(bridge: Bridge, feeder: str) -> None:
    if feeder == "source":
        dataset = _decoding_from_python().dataset(bridge, inputs={})
    else:
        inputs = {name: bridge.feed(parsed) for name, parsed in _parsed_records().items()}
        dataset = _decoding(lambda name: fn.external_source(name=name)).dataset(
            bridge, inputs=inputs
        )
    steps = 2 * files.SAMPLES // BATCH_SIZE
    expected = standalone(_decoding_from_python().pipeline(bridge), steps)
    expect_batches(bridge.take(dataset, steps + 1), expected)


def _parsed_records() -> dict[str, Any]:
    """Two epochs of the encoded images, and of their labels."""
    features = {
        "image": tf.io.FixedLenFeature((), tf.string),
        "label": tf.io.FixedLenFeature((), tf.int64),
    }
    with tf.device(CPU.name):
        records = tf.data.TFRecordDataset(sorted(map(str, files.tfrecords().glob("*.tfrecord"))))
        parsed = records.repeat(2).map(lambda record: tf.io.parse_single_example(record, features))
        images = parsed.map(lambda example: tf.io.decode_raw(example["image"], tf.uint8))
        labels = parsed.map(lambda example: example["label"])
    return {"image": images.prefetch(2), "label": labels}


@requirement("WORK-003")
@cases("name", ("classification", "mixed_precision", "volumes"))
def test_legacy_op_in_a_session(bridge: Bridge, name: str) -> None:
    workload = WORKLOADS[name]
    expected = standalone(workload.pipeline(bridge), STEPS)
    shapes = list(workload.shapes)
    actual = run_op(bridge, workload.pipeline(bridge), workload.dtypes, STEPS, shapes=shapes)
    expect_batches(actual, expected)
