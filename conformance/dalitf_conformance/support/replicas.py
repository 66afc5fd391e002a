"""Several devices, and `MirroredStrategy` over them. Only for a `fresh_process` check."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import tensorflow as tf

from dalitf_conformance.support.bridge import Bridge, Dataset, Device

_iterators: list[Iterator[Any]] = []


def replicas(bridge: Bridge, logical: int, megabytes: int = 256) -> list[Bridge]:
    """A bridge for each of several physical GPUs, or else for `logical` parts of the one device.

    No op may have run before: the first op freezes the list of devices. `megabytes` limits each
    part of a GPU, which several test processes share.
    """
    kind = bridge.device.kind
    physical = tf.config.list_physical_devices(kind.upper())
    ids: Sequence[int | None] = range(len(physical))
    if len(physical) == 1:
        limit = megabytes if kind == "gpu" else None
        parts = [tf.config.LogicalDeviceConfiguration(memory_limit=limit)] * logical
        tf.config.set_logical_device_configuration(physical[0], parts)
        ids = [bridge.device.id] * logical
    return [
        bridge.on(Device(kind, f"/device:{kind.upper()}:{number}", device_id))
        for number, device_id in enumerate(ids)
    ]


def only_visible(bridge: Bridge, number: int) -> Bridge:
    """Hides all GPUs but one from TensorFlow, as a Horovod rank does. -1 is the last GPU.

    TensorFlow then calls it `GPU:0`, while its `device_id` stays the same.
    """
    if bridge.device.kind == "cpu":
        return bridge
    physical = tf.config.list_physical_devices("GPU")
    tf.config.set_visible_devices(physical[number], "GPU")
    return bridge.on(replace(bridge.device, id=number % len(physical)))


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


def lasting_iterator(distributed: Any) -> Iterator[Any]:
    """An iterator of a distributed dataset that lives until the process ends.

    Dropping one can crash TensorFlow with any plugin: see `dropped-distributed-iterator-crashes`.
    """
    _iterators.append(iter(distributed))
    return _iterators[-1]


def local_steps(strategy: Any, distributed: Any, steps: int) -> list[tuple[Any, ...]]:
    """For each of the first steps, the element of each local replica. It may end earlier."""
    elements = islice(lasting_iterator(distributed), steps)
    return list(map(strategy.experimental_local_results, elements))


def by_replica(strategy: Any, distributed: Any, steps: int) -> list[tuple[Any, ...]]:
    """For each local replica, its elements of the first steps."""
    return list(zip(*local_steps(strategy, distributed, steps), strict=True))
