"""Devices and CUDA streams of the dynamic API, without the subject."""

from types import SimpleNamespace
from typing import Any

from dalitf_conformance.areas.dynamic.contents import expect_samples, expect_tensor, in_new_thread
from dalitf_conformance.areas.dynamic.operators import added
from dalitf_conformance.support.arrays import noise
from dalitf_conformance.support.bridge import Bridge
from dalitf_conformance.support.expect import expect_equal, refused
from dalitf_conformance.support.marks import gpu_only, requirement


@requirement("DYN-021")
def test_device_stack(ndd: Any, bridge: Bridge) -> None:
    default = ndd.Device(bridge.device.kind, bridge.device.id)
    with ndd.Device("cpu"):
        expect_equal(ndd.Device.current(), ndd.Device("cpu"), "within a device's scope")
        expect_equal(in_new_thread(ndd.Device.current), default, "in another thread")
    expect_equal(ndd.Device.current(), default, "after the scope")
    expect_equal(ndd.EvalContext.default().device_id, bridge.device.id, "the context's device_id")
    expect_equal(ndd.Device.default_device_id("cpu"), None, "the CPU's id")
    expect_equal(ndd.Device.default_device_id(bridge.device.kind), bridge.device.id, "default id")


@requirement("DYN-021")
def test_device_from_dlpack(ndd: Any, device: str) -> None:
    expect_equal([ndd.Device.type_from_dlpack(code) for code in (1, 2)], ["cpu", "gpu"], "types")
    tensor = ndd.as_tensor(noise("int32", (2,)), device=device)
    expect_equal(ndd.Device.from_dlpack(tensor), ndd.Device(device), "a tensor's device")


@requirement("DYN-005")
@gpu_only
def test_to_the_gpu_and_back(ndd: Any) -> None:
    array = noise("float16", (3, 5))
    for data, expect in ((ndd.tensor(array), expect_tensor), (ndd.batch(array), expect_samples)):
        for moved in (data.gpu(), data.gpu(0), data.to_device(ndd.Device("gpu", 0))):
            expect_equal(moved.device, ndd.Device("gpu", 0), "device after gpu()")
            expect_equal(moved.cpu().device, ndd.Device("cpu"), "device after cpu()")
            expect(moved, array, type(data).__name__)


@requirement("DYN-022")
def test_new_and_wrapped_streams(ndd: Any) -> None:
    first, second = ndd.stream(), ndd.Stream(device_id=0)
    assert isinstance(first.handle, int), f"expected an integer handle, got {first.handle!r}"
    assert first.handle != second.handle, "two new streams have one handle"
    foreign = SimpleNamespace(__cuda_stream__=first.__cuda_stream__)
    for wrapped in (first, first.handle, foreign):
        stream = ndd.stream(stream=wrapped, device_id=0)
        expect_equal((stream.handle, stream.device_id), (first.handle, 0), f"around {wrapped!r}")
    expect_equal(ndd.stream(stream=None, device_id=5), None, "stream(stream=None)")
    with refused("a stream of another device than device_id"):
        ndd.stream(stream=first, device_id=1)


@requirement("DYN-022")
def test_work_on_a_stream_of_the_context(ndd: Any) -> None:
    array, stream = noise("int16", (512, 1024)).astype("int32"), ndd.stream()
    with ndd.EvalContext(cuda_stream=stream) as context:
        expect_equal(context.cuda_stream.handle, stream.handle, "the context's stream")
        tensor = ndd.tensor(array, device="gpu")
        result = added(tensor, tensor).evaluate()
    stream.synchronize()
    expect_tensor(result, 2 * array, "read on another stream after synchronize()")


@requirement("DYN-023")
def test_default_and_current_streams(ndd: Any) -> None:
    default, own = ndd.stream(), ndd.stream()

    def current() -> int:
        handle: int = ndd.get_current_stream().handle
        expect_equal(ndd.EvalContext.default().cuda_stream.handle, handle, "the default context's")
        return handle

    def observe() -> None:
        expect_equal(current(), default.handle, "without a current stream")
        ndd.set_current_stream(own)
        expect_equal(current(), own.handle, "after set_current_stream")
        expect_equal(ndd.EvalContext().cuda_stream.handle, own.handle, "a new context's")
        expect_equal(in_new_thread(current), default.handle, "in another thread")
        ndd.set_current_stream(None)
        expect_equal(current(), default.handle, "after set_current_stream(None)")

    ndd.set_default_stream(default)
    try:
        expect_equal(ndd.get_default_stream().handle, default.handle, "the default stream")
        in_new_thread(observe)
    finally:
        ndd.set_default_stream(None)
    expect_equal(ndd.get_default_stream(), None, "after set_default_stream(None)")
