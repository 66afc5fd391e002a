"""Datasets that TensorFlow copies between the CPU and the GPU."""

import tensorflow as tf
from nvidia.dali import fn

from dalitf_conformance.areas.placement.residence import outputs_of, take_resident
from dalitf_conformance.support.bridge import CPU, Bridge
from dalitf_conformance.support.data import read
from dalitf_conformance.support.delivery import dtypes_of
from dalitf_conformance.support.expect import expect_batches, refused_or_right
from dalitf_conformance.support.marks import cases, requirement
from dalitf_conformance.support.oracles import cycled


@requirement("PLACE-008")
@cases("mode", ["samples", "batches"])
@cases("source_device", ["cpu", "gpu"])
def test_inputs_copied_to_the_gpu(bridge: Bridge, source_device: str, mode: str) -> None:
    outputs = outputs_of(["uint8", "int32", "int64", "float16", "float32"], (17, 9))
    inputs = {}
    for samples in outputs:
        with tf.device(CPU.name):
            source = tf.data.Dataset.from_tensor_slices(samples).repeat(4)
            fed = bridge.feed(source.batch(2) if mode == "batches" else source)
        inputs[samples.dtype.name] = bridge.api.experimental.Input(fed, batch=mode == "batches")
    pipeline = bridge.pipeline(
        lambda: [fn.external_source(name=name, device=source_device) for name in inputs], 2
    )
    dataset = bridge.dataset(pipeline, dtypes_of(outputs), inputs=inputs)
    expect_batches(take_resident(bridge, dataset, 11), cycled(*outputs, batch_size=2, steps=10))


@requirement("PLACE-008")
def test_outputs_copied_to_the_cpu(bridge: Bridge, cpu_bridge: Bridge) -> None:
    outputs = outputs_of(["uint8", "float32"])
    pipeline = bridge.pipeline(lambda: [read(samples) for samples in outputs], 2)
    dataset = bridge.dataset(pipeline, dtypes_of(outputs))
    with bridge.scope():
        copied = dataset.apply(tf.data.experimental.copy_to_device(CPU.name, bridge.device.name))
    with cpu_bridge.scope():
        shortened = copied.take(4)
    batches = take_resident(cpu_bridge, shortened, 5)
    expect_batches(batches, cycled(*outputs, batch_size=2, steps=4))


@requirement("PLACE-009")
@cases("source_device", ["cpu", "gpu"])
def test_input_left_on_the_cpu(bridge: Bridge, source_device: str) -> None:
    (samples,) = outputs_of(["float32"])
    with tf.device(CPU.name):
        inputs = {"samples": tf.data.Dataset.from_tensor_slices(samples).repeat()}
    pipeline = bridge.pipeline(lambda: fn.external_source(name="samples", device=source_device), 2)
    with refused_or_right():
        batches = take_resident(bridge, bridge.dataset(pipeline, tf.float32, inputs=inputs), 4)
        expect_batches(batches, cycled(samples, batch_size=2, steps=4))
