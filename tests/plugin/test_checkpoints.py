"""Checkpoints with inputs, and their stored format."""

import struct
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_equal
from nvidia.dali import fn

from dalitf_conformance.areas.checkpoint.damage import damaged_copies
from plugin.datasets import ON_CPU, echo, lists, pipeline_of

Dataset = tf.data.Dataset
# `numbered(...)` after two batches. Never rewrite it: a new version gets a new sample.
VERSION_1 = str(Path(__file__).with_name("samples") / "checkpoint-1")


def save(iterator, folder):
    return tf.train.Checkpoint(iterator=iterator).write(str(folder / "saved"))


def restored(dataset, prefix):
    iterator = iter(dataset)
    tf.train.Checkpoint(iterator=iterator).read(prefix).assert_consumed()
    return iterator


def numbered(dali_tf):
    """Outputs: the numbers up to 24 by sample, the same by batch, and DALI's random numbers."""
    inputs = {
        "samples": Dataset.range(24),
        "batches": dali_tf.experimental.Input(Dataset.range(24).batch(4), batch=True),
    }
    pipeline = pipeline_of(
        lambda: [
            *(fn.external_source(name=name) for name in inputs),
            fn.random.uniform(name="noise", seed=7),
        ],
        enable_checkpointing=True,
    )
    return dali_tf.experimental.DALIDatasetWithInputs(
        pipeline, (tf.int64, tf.int64, tf.float32), input_datasets=inputs, **ON_CPU
    )


def arrays(batches):
    return [[output.numpy() for output in batch] for batch in batches]


@pytest.mark.parametrize("taken", range(8))
def test_inputs_resume_from_any_point(dali_tf, tmp_path, taken):
    dataset = numbered(dali_tf)
    iterator = iter(dataset)
    for _ in range(taken):
        next(iterator, None)
    prefix = save(iterator, tmp_path)
    assert_equal(arrays(restored(dataset, prefix)), arrays(dataset)[taken:])
    assert_equal(arrays(iterator), arrays(dataset)[taken:])


def test_a_queued_error_is_saved(dali_tf, tmp_path):
    texts = Dataset.from_tensor_slices(["0"] * 4 + ["bad sample"] * 4 + ["2"] * 4)
    numbers = texts.map(tf.strings.to_number)
    dataset = echo(dali_tf, numbers, dtype=tf.float32, enable_checkpointing=True)
    iterator = restored(dataset, save(iter(dataset), tmp_path))
    assert_equal(lists([next(iterator)]), [[0.0] * 4])
    with pytest.raises(tf.errors.InvalidArgumentError, match="bad sample"):
        next(iterator)
    assert_equal(lists(iterator), [[2.0] * 4])


def test_an_input_that_cannot_be_saved_refuses_the_checkpoint(dali_tf, tmp_path):
    values = Dataset.from_generator(lambda: range(8), output_signature=tf.TensorSpec((), tf.int64))
    iterator = iter(echo(dali_tf, values, enable_checkpointing=True))
    with pytest.raises(tf.errors.OpError, match=r"stateful|does not support checkpointing"):
        save(iterator, tmp_path)
    assert_equal(lists(iterator), [[0, 1, 2, 3], [4, 5, 6, 7]])


def test_version_1_restores(dali_tf):
    dataset = numbered(dali_tf)
    rest = arrays(restored(dataset, VERSION_1))
    assert_equal([batch[0] for batch in rest], list(np.arange(8, 24).reshape(4, 4)))
    assert_equal(rest, arrays(dataset)[2:])


def checksum(data):
    total = 0xCBF29CE484222325
    for byte in data:
        total = (total ^ byte) * 0x100000001B3 % 2**64
    return struct.pack("<Q", total)


@pytest.mark.parametrize(
    ("offset", "number", "words"),
    [
        (8, 2, "version 2, and this plugin reads version 1"),
        (16, 3, "it has batch_size=3, and the dataset has batch_size=4"),
        (24, 3, "its contents are invalid"),
        (32, 2**63, "its contents are invalid"),
    ],
)
def test_a_correct_checksum_is_not_enough(dali_tf, tmp_path, offset, number, words):
    def rewrite(tensor):
        if tensor.dtype != object or tensor.size != 1 or tensor.item()[:8] != b"DALITFCK":
            return None
        body = bytearray(tensor.item()[:-8])
        struct.pack_into("<Q", body, offset, number)
        return np.array(bytes(body) + checksum(body), object)

    dataset = numbered(dali_tf)
    [prefix] = damaged_copies(save(iter(dataset), tmp_path), rewrite)
    with pytest.raises(tf.errors.OpError, match=words):
        restored(dataset, prefix)
