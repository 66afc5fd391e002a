"""Several devices, and `MirroredStrategy` over them. Only for a `fresh_process` check."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from dalitf_conformance.support.bridge import Bridge, Dataset, Device

# Small, because several test processes share one GPU.
_LOGICAL_GPU_MEGABYTES = 256


def replicas(bridge: Bridge, logical: int) -> list[Bridge]:
    """A bridge for each of several physical GPUs, or else for `logical` parts of the one device.

    No op may have run before: the first op freezes the list of devices.
    """
    kind = bridge.device.kind
    physical = tf.config.list_physical_devices(kind.upper())
    ids: Sequence[int | None] = range(len(physical))
    if len(physical) == 1:
        limit = _LOGICAL_GPU_MEGABYTES if kind == "gpu" else None
        parts = [tf.config.LogicalDeviceConfiguration(memory_limit=limit)] * logical
        tf.config.set_logical_device_configuration(physical[0], parts)
        ids = [bridge.device.id] * logical
    return [
        bridge.on(Device(kind, f"/device:{kind.upper()}:{number}", device_id))
        for number, device_id in enumerate(ids)
    ]


def mirrored(bridges: Sequence[Bridge]) -> Any:
    """A `MirroredStrategy` without NCCL, which does not run on logical devices."""
    names = [bridge.device.name for bridge in bridges]
    return tf.distribute.MirroredStrategy(names, tf.distribute.ReductionToOneDevice())


def per_replica(strategy: Any, shard: Callable[[int], Dataset], *, on_device: bool = True) -> Any:
    """Give `shard(n)` to replica n. Without `on_device`, TensorFlow fetches it from the CPU."""
    options = tf.distribute.InputOptions(
        experimental_replication_mode=tf.distribute.InputReplicationMode.PER_REPLICA,
        experimental_place_dataset_on_device=on_device,
        experimental_fetch_to_device=not on_device,
    )
    return strategy.distribute_datasets_from_function(
        lambda context: shard(context.input_pipeline_id), options
    )
