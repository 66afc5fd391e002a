"""Batches of the dynamic API, without the subject."""

from typing import Any

import numpy as np
from nvidia.dali import tensors

from dalitf_conformance.areas.dynamic.contents import DALI_DTYPES, expect_samples, expect_tensor
from dalitf_conformance.support.arrays import noise
from dalitf_conformance.support.expect import expect_equal, refused
from dalitf_conformance.support.marks import fresh_process, requirement

NON_UNIFORM = [noise("uint8", shape, seed) for seed, shape in enumerate([(4, 6, 3), (7, 2, 1)])]


@requirement("DYN-008")
def test_batch_of_each_type(ndd: Any, device: str) -> None:
    for dtype in DALI_DTYPES:
        array = noise(dtype, (3, 2))
        for make in (ndd.batch, ndd.as_batch):
            expect_samples(make(array, device=device), array, make.__name__)


@requirement("DYN-008")
def test_batch_of_each_kind_of_data(ndd: Any) -> None:
    array = noise("int32", (3, 2))
    kinds = {
        "arrays": list(array),
        "Tensors": [ndd.tensor(sample) for sample in array],
        "a Batch": ndd.batch(array),
        "a TensorListCPU": tensors.TensorListCPU(array),
    }
    for kind, data in kinds.items():
        for make in (ndd.batch, ndd.as_batch):
            expect_samples(make(data), array, f"{make.__name__} of {kind}")


@requirement("DYN-008")
def test_empty_batch_needs_a_type(ndd: Any) -> None:
    empty = ndd.as_batch([], dtype=ndd.int8)
    expect_equal((empty.batch_size, empty.dtype), (0, ndd.int8), "size and dtype")
    with refused("an empty list without a dtype"):
        ndd.as_batch([])


@requirement("DYN-009")
def test_batch_properties(ndd: Any, device: str) -> None:
    batch = ndd.batch(NON_UNIFORM, device=device, layout="HWC")
    expected = {"batch_size": 2, "ndim": 3, "layout": "HWC", "dtype": ndd.uint8}
    expect_equal({name: getattr(batch, name) for name in expected}, expected, "properties")
    expect_equal(batch.shape, [sample.shape for sample in NON_UNIFORM], "shape")
    expect_equal(batch.device.device_type, device, "device")
    expect_equal(len(batch.tensors), 2, "number of tensors")
    expect_samples(batch, NON_UNIFORM, "tensors")


@requirement("DYN-003")
def test_batch_is_cast_and_labelled(ndd: Any, device: str) -> None:
    expected = [sample.astype("float32") for sample in NON_UNIFORM]
    for make in (ndd.batch, ndd.as_batch):
        batch = make(NON_UNIFORM, dtype=ndd.float32, device=device, layout="HWC")
        expect_samples(batch, expected, make.__name__)
        expect_equal(make(batch).layout, "HWC", f"{make.__name__}: inferred layout")
        expect_equal(make(batch).device.device_type, device, f"{make.__name__}: inferred device")


@requirement("DYN-004")
def test_batch_copies_and_as_batch_wraps(ndd: Any) -> None:
    for form in (np.asarray, list):
        array = noise("int32", (3, 2)).copy()
        before, copied, wrapped = array.copy(), ndd.batch(form(array)), ndd.as_batch(form(array))
        array += 1
        expect_samples(copied, before, "batch(), after its source changed")
        expect_samples(wrapped, array, "as_batch(), after its source changed")


@requirement("DYN-010")
def test_broadcast(ndd: Any, device: str) -> None:
    sample = noise("int16", (2, 3))
    inherited = ndd.Batch.broadcast(ndd.tensor(sample, device=device), 3)
    expect_samples(inherited, [sample] * 3, "a tensor")
    converted = ndd.Batch.broadcast(sample, 2, device=device, dtype=ndd.int32)
    expect_samples(converted, [sample.astype("int32")] * 2, "an array, with a dtype")
    for batch in (inherited, converted):
        expect_equal(batch.device.device_type, device, "device")


@requirement("DYN-011")
def test_select_by_number(ndd: Any, device: str) -> None:
    array = noise("int32", (3, 2))
    batch = ndd.batch(array, device=device)
    for number in range(3):
        expect_tensor(batch.select(number), array[number], f"select({number})")


@requirement("DYN-011")
@fresh_process
def test_select_by_list_or_slice(ndd: Any) -> None:
    """DALI 2.4 fails this. Its own process keeps the failure from ending a reused one."""
    array = noise("int32", (3, 2))
    selections: list[Any] = [[1], [2, 0], slice(1, 3)]
    for selection in selections:
        expect_samples(ndd.batch(array).select(selection), array[selection], f"select({selection})")


@requirement("DYN-012")
def test_samplewise_slicing(ndd: Any, device: str) -> None:
    array = noise("int32", (3, 8))
    batch = ndd.batch(array, device=device)
    bounds = [1, 2, 3], [4, 5, 8], [1, 1, 2]
    start, stop, step = map(ndd.Batch, bounds)
    expected = [sample[slice(*own)] for sample, *own in zip(array, *bounds, strict=True)]
    expect_samples(batch.slice[start:stop:step], expected, "bounds for each sample")
    expect_samples(batch.slice[1:6:2], array[:, 1:6:2], "common bounds")
