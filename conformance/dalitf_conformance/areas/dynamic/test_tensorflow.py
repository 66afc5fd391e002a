"""Tensors pass between the dynamic API and TensorFlow, without the subject."""

import gc
from typing import Any

import numpy as np
import tensorflow as tf

from dalitf_conformance.areas.dynamic.contents import (
    DALI_DTYPES,
    DLPACK_DTYPES,
    by_dlpack,
    expect_samples,
    expect_tensor,
    from_capsule,
)
from dalitf_conformance.areas.dynamic.operators import added
from dalitf_conformance.areas.placement.residence import expect_on
from dalitf_conformance.support.arrays import noise
from dalitf_conformance.support.bridge import CPU, Bridge
from dalitf_conformance.support.expect import expect_array, expect_equal, refused_or_right
from dalitf_conformance.support.marks import gpu_only, requirement

SHAPES = ((), (5,), (2, 3), (3, 2, 4), (2, 1, 3, 2))
_TENSORFLOW_ALIGNMENT = 64


@requirement("DYN-024")
def test_to_tensorflow_by_dlpack(ndd: Any, bridge: Bridge) -> None:
    for dtype in (*DLPACK_DTYPES, "float64"):
        for shape in SHAPES:
            array = noise(dtype, shape)
            with ndd.EvalMode.sync_full:
                arrived = by_dlpack(ndd.tensor(array, device=bridge.device.kind))
            expect_on(bridge.device, [arrived], f"shape {shape}")
            expect_array(np.asarray(arrived), array, f"shape {shape}")


@requirement("DYN-024")
def test_bool_by_dlpack_is_refused_or_right(ndd: Any, device: str) -> None:
    array = noise("bool", (9,))
    with ndd.EvalMode.sync_full:
        tensor = ndd.tensor(array, device=device)
    with refused_or_right():
        expect_array(by_dlpack(tensor).numpy(), array, "bool")


@requirement("DYN-024")
def test_tensorflow_keeps_the_memory(ndd: Any, device: str) -> None:
    array = noise("int16", (1000,)).astype("int64")
    with ndd.EvalMode.sync_full:
        tensor = ndd.tensor(array, device=device)
        arrived = by_dlpack(added(tensor, tensor))
        del tensor
        gc.collect(0)
        for _ in range(4):
            ndd.tensor(np.zeros_like(array), device=device)
    expect_array(tf.negative(arrived).numpy(), -2 * array, "after DALI's tensor was dropped")


@requirement("DYN-024")
def test_copies_are_aligned_for_tensorflow(ndd: Any) -> None:
    """TensorFlow takes an unaligned DLPack tensor, and aborts at its first use."""
    copies = [ndd.tensor(noise("uint8", (size + 1,))[1:]) for size in (1, 3, 100, 5000)]
    offsets = [np.asarray(copy).ctypes.data % _TENSORFLOW_ALIGNMENT for copy in copies]
    expect_equal(offsets, [0] * len(copies), "offsets from TensorFlow's alignment")


@requirement("DYN-025")
def test_to_tensorflow_by_conversion(ndd: Any) -> None:
    for dtype in DALI_DTYPES:
        array = noise(dtype, (2, 3))
        expect_array(tf.convert_to_tensor(ndd.tensor(array)).numpy(), array, "convert_to_tensor")


@requirement("DYN-026")
def test_from_tensorflow(ndd: Any) -> None:
    for dtype in DALI_DTYPES:
        array = noise(dtype, (3, 2))
        with tf.device(CPU.name):
            given = tf.identity(array)
        for make in (ndd.tensor, ndd.as_tensor):
            expect_tensor(make(given), array, make.__name__)
        expect_samples(ndd.batch(given), array, "batch")


@requirement("DYN-026")
def test_from_tensorflow_by_capsule(ndd: Any, bridge: Bridge) -> None:
    for dtype in DLPACK_DTYPES:
        array = noise(dtype, (3, 2))
        with bridge.scope():
            given = tf.identity(array)
        expect_tensor(from_capsule(ndd, given), array, "to_dlpack")


@requirement("DYN-026")
@gpu_only
def test_from_tensorflow_on_the_gpu_is_refused_or_right(ndd: Any, bridge: Bridge) -> None:
    array = noise("int16", (3, 2)).astype("float32")
    with bridge.scope():
        given = tf.negative(array)
    with refused_or_right():
        expect_tensor(ndd.tensor(given), -array, "tensor")
