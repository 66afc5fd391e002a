"""Tensors of the dynamic API, without the subject."""

import importlib.util
from types import SimpleNamespace
from typing import Any

import numpy as np
from nvidia.dali import tensors

from dalitf_conformance.areas.dynamic.contents import DALI_DTYPES, expect_tensor, in_new_thread
from dalitf_conformance.support.arrays import noise
from dalitf_conformance.support.expect import expect_array, expect_equal, refused
from dalitf_conformance.support.marks import requirement


@requirement("DYN-001")
def test_tensor_of_each_type(ndd: Any, device: str) -> None:
    for dtype in DALI_DTYPES:
        for shape in ((), (3,), (2, 1, 3), (0, 4)):
            array = noise(dtype, shape)
            for make in (ndd.tensor, ndd.as_tensor):
                expect_tensor(make(array, device=device), array, f"{make.__name__} of {shape}")


@requirement("DYN-001")
def test_tensor_of_each_kind_of_data(ndd: Any) -> None:
    array = noise("int32", (2, 3))
    kinds = {
        "a nested list": array.tolist(),
        "a Tensor": ndd.tensor(array),
        "a TensorCPU": tensors.TensorCPU(array),
        "__array__": SimpleNamespace(__array__=array.__array__),
        "__dlpack__": SimpleNamespace(
            __dlpack__=array.__dlpack__, __dlpack_device__=array.__dlpack_device__
        ),
    }
    for kind, data in kinds.items():
        for make in (ndd.tensor, ndd.as_tensor, ndd.Tensor):
            expect_tensor(make(data), array, f"{make.__name__} of {kind}")


@requirement("DYN-002")
def test_tensor_properties(ndd: Any, device: str) -> None:
    for shape, layout in (((), None), ((2, 5, 3), "HWC"), ((0, 4), "ft")):
        array = noise("int16", shape)
        tensor = ndd.tensor(array, device=device, layout=layout)
        for name in ("shape", "ndim", "size", "itemsize", "nbytes"):
            expect_equal(getattr(tensor, name), getattr(array, name), f"{name} of {shape}")
        expect_equal(tensor.dtype, ndd.int16, "dtype")
        expect_equal(tensor.layout, layout, "layout")
        expect_equal(tensor.device.device_type, device, "device")


@requirement("DYN-002")
def test_item(ndd: Any, device: str) -> None:
    for shape in ((), (1, 1)):
        expect_equal(ndd.tensor(np.full(shape, -7, "int8"), device=device).item(), -7, "item")
    with refused("item() of two elements"):
        ndd.tensor([1, 2]).item()


@requirement("DYN-003")
def test_tensor_is_cast_and_labelled(ndd: Any, device: str) -> None:
    array = noise("uint8", (2, 3))
    for make in (ndd.tensor, ndd.as_tensor):
        tensor = make(array, dtype=ndd.float32, device=device, layout="HW")
        expect_tensor(tensor, array.astype("float32"), make.__name__)
        expect_equal(make(tensor).layout, "HW", f"{make.__name__}: inferred layout")
        expect_equal(make(tensor).device.device_type, device, f"{make.__name__}: inferred device")


@requirement("DYN-004")
def test_tensor_copies_and_as_tensor_wraps(ndd: Any) -> None:
    array = noise("int32", (4,)).copy()
    before, copied, wrapped = array.copy(), ndd.tensor(array), ndd.as_tensor(array)
    array += 1
    expect_tensor(copied, before, "tensor(), after its source changed")
    expect_tensor(wrapped, array, "as_tensor(), after its source changed")


@requirement("DYN-005")
def test_moving_to_where_it_is(ndd: Any, device: str) -> None:
    array = noise("int32", (2, 3))
    for data in (ndd.tensor(array, device=device), ndd.batch(array, device=device)):
        kind = type(data).__name__
        assert getattr(data, device)() is data, f"{kind}.{device}(): expected the same object"
        assert data.to_device(data.device) is data, f"{kind}.to_device(): expected the same object"
        forced = data.to_device(data.device, force_copy=True)
        assert forced is not data, f"{kind}.to_device(force_copy=True): expected a new object"


@requirement("DYN-005")
def test_forced_copy_has_its_own_memory(ndd: Any) -> None:
    array = noise("int32", (2, 3)).copy()
    before, wrapped = array.copy(), ndd.as_tensor(array)
    forced = wrapped.to_device(wrapped.device, force_copy=True).evaluate()
    array += 1
    expect_tensor(forced, before, "the copy, after its source changed")


@requirement("DYN-006")
def test_tensor_of_a_batch(ndd: Any, device: str) -> None:
    array = noise("int16", (3, 2))
    ragged = ndd.batch([np.array([1], "int16"), np.array([2, 3], "int16")], device=device)
    for make in (ndd.tensor, ndd.as_tensor):
        expect_tensor(make(ndd.batch(array, device=device)), array, "a uniform batch")
        expect_tensor(make(ragged, pad=True), np.array([[1, 0], [2, 3]], "int16"), "pad=True")
    with refused("a non-uniform batch without pad"):
        in_new_thread(lambda: ndd.tensor(ragged).evaluate())


@requirement("DYN-007")
def test_torch(ndd: Any) -> None:
    array = noise("int32", (2, 3))
    for data in (ndd.tensor(array), ndd.batch(array)):
        what = f"{type(data).__name__}.torch()"
        if importlib.util.find_spec("torch"):
            expect_array(data.torch().numpy(), array, what)
        else:
            with refused(f"{what} without PyTorch"):
                data.torch()
