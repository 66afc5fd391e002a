"""Checks which device's memory holds a tensor."""

from collections.abc import Iterator, Sequence
from typing import Any

import tensorflow as tf

from dalitf_conformance.support.arrays import Array, Batch, noise
from dalitf_conformance.support.bridge import Bridge, Device, as_batch
from dalitf_conformance.support.expect import expect_equal


def expect_on(device: Device, tensors: Sequence[Any], what: str) -> None:
    """`backing_device` names the memory; `device` only names where the op ran."""
    for number, tensor in enumerate(tensors):
        spec = tf.DeviceSpec.from_string(tensor.backing_device)
        found = f"/device:{spec.device_type}:{spec.device_index}"
        expect_equal(found, device.name, f"{what}, output {number} ({tensor.dtype.name}): memory")


def resident(device: Device, iterator: Iterator[Any], steps: int) -> list[Batch]:
    """The next batches, each of which must be on `device`."""
    batches = []
    for step, element in zip(range(steps), iterator, strict=False):
        expect_on(device, element, f"batch {step}")
        batches.append(as_batch(element))
    return batches


def take_resident(bridge: Bridge, dataset: Any, steps: int) -> list[Batch]:
    with bridge.scope():
        return resident(bridge.device, iter(dataset), steps)


def outputs_of(dtypes: Sequence[str], shape: Sequence[int] = (3, 2)) -> list[Array]:
    """Five samples for each type."""
    return [noise(dtype, (5, *shape), seed) for seed, dtype in enumerate(dtypes)]
