"""Pairs each external source of a pipeline with the dataset that feeds it."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import tensorflow as tf
from nvidia.dali import Pipeline
from tensorflow.python.data.experimental.ops.prefetching_ops import _CopyToDeviceDataset

from dalitf_reference.host_inputs import is_plain_host_dataset
from dalitf_reference.pipelines import ExternalSourceNode, external_sources, has_gpu_outputs
from dalitf_reference.sources import Source


@dataclass(eq=False)
class Input:
    """An input dataset, and how to read it.

    Args:
        dataset: Yields one tensor at a time.
        layout: The layout of a sample. ``None`` takes the external source's.
        batch: Whether an element is a batch or a sample. ``None`` takes the external source's.
    """

    dataset: tf.data.Dataset
    _: KW_ONLY
    layout: str | None = None
    batch: bool | None = False

    def __post_init__(self) -> None:
        if not isinstance(self.dataset, tf.data.Dataset):
            raise TypeError(f"An Input needs a tf.data.Dataset, got {self.dataset!r}")


@dataclass(frozen=True)
class BoundInputs:
    by_name: dict[str, Input]
    # The dataset's device, or None to leave the choice to TensorFlow.
    device: str | None = None

    def handles(self) -> list[tf.Tensor]:
        """The inputs of the op."""
        handles = [each.dataset._variant_tensor for each in self.by_name.values()]
        if tf.executing_eagerly() or not _is_gpu(self.device):
            return handles
        # A graph puts two connected dataset ops on one device, so another op goes between them.
        with tf.device("/CPU:0"):
            return [each if _is_gpu(each.device) else tf.identity(each) for each in handles]

    def need_inter_op_threads(self) -> bool:
        """On a GPU, TensorFlow's ops in host inputs run on threads of the plugin."""
        return any(
            not _is_gpu(self.device) or not is_plain_host_dataset(each.dataset)
            for each in self.by_name.values()
        )


def bind_inputs(
    pipeline: Pipeline, input_datasets: Any, batch_size: int, device_id: int | None
) -> BoundInputs:
    """Gives every external source its entry of ``input_datasets``, or its own ``source``."""
    given = _wrap({} if input_datasets is None else input_datasets)
    nodes = external_sources(pipeline)
    placeholders = {node.name: node for node in nodes if node.source is None}
    if unknown := sorted(given.keys() - placeholders.keys()):
        raise ValueError(
            f"`input_datasets` names {unknown}, but the pipeline's External Source nodes "
            f"without a `source` are {sorted(placeholders)}"
        )
    if unfed := sorted(placeholders.keys() - given.keys()):
        raise ValueError(
            f"The External Source nodes {unfed} have no `source` and no entry in `input_datasets`"
        )
    # DALI would read such a batch without waiting for its copy on TensorFlow's stream.
    if repeating := [node.name for node in nodes if node.repeats_last_on_gpu]:
        raise ValueError(
            f"The External Source nodes {repeating} have `repeat_last` on a GPU, which a dataset "
            "does not support. It feeds every run, so leave `repeat_last` out"
        )
    # In the pipeline's order, so that a checkpoint does not depend on the dictionary's.
    inputs = {name: _complete(given[name], node) for name, node in placeholders.items()}
    sourced = [node for node in nodes if node.source is not None]
    device = _current_device() if nodes else None
    if sourced and not device:
        device = f"/GPU:{device_id or 0}" if has_gpu_outputs(pipeline) else "/CPU:0"
    if _is_gpu(device):
        for each in inputs.values():
            each.dataset = _without_copy_to_gpu(each.dataset)
    inputs.update({node.name: _from_source(node, batch_size) for node in sourced})
    return BoundInputs(inputs, device)


def _wrap(input_datasets: Any) -> dict[str, Input]:
    if not isinstance(input_datasets, Mapping):
        raise TypeError(
            f"`input_datasets` must be a dictionary of datasets by name, got {input_datasets!r}"
        )
    wrapped = {}
    for name, value in input_datasets.items():
        if not isinstance(name, str):
            raise TypeError(f"The keys of `input_datasets` must be strings, got {name!r}")
        if not isinstance(value, Input | tf.data.Dataset):
            raise TypeError(
                f"`input_datasets[{name!r}]` must be a tf.data.Dataset or an Input of one, "
                f"got {value!r}"
            )
        wrapped[name] = value if isinstance(value, Input) else Input(value)
    return wrapped


def _complete(given: Input, node: ExternalSourceNode) -> Input:
    return Input(
        given.dataset,
        layout=node.layout if given.layout is None else given.layout,
        batch=node.batch if given.batch is None else given.batch,
    )


def _without_copy_to_gpu(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """`copy_to_device` makes a remote call for each element. The op copies a batch at once."""
    if isinstance(dataset, _CopyToDeviceDataset) and dataset._is_gpu_target:
        source = tf.DeviceSpec.from_string(dataset._source_device_string)
        if source.device_type == "CPU" and source.job is None:
            return dataset._input_dataset
    return dataset


def _is_gpu(device: str | None) -> bool:
    return bool(tf.DeviceSpec.from_string(device or "").device_type == "GPU")


def _current_device() -> str | None:
    """The device of an op that has CPU and GPU kernels. None in a graph without `tf.device`."""
    device: str = tf.raw_ops.ZerosLike(x=0.0).device
    return device if tf.DeviceSpec.from_string(device).device_type else None


def _from_source(node: ExternalSourceNode, batch_size: int) -> Input:
    source = Source(node, batch_size)
    with tf.device("/CPU:0"):
        dataset = tf.data.Dataset.from_generator(source.items, output_signature=source.spec)
    return Input(dataset, layout=source.layout, batch=node.batch)
