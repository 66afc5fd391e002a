"""``DALIDataset``: a DALI pipeline as a ``tf.data.Dataset``."""

from contextlib import nullcontext
from typing import Any

import tensorflow as tf
from nvidia.dali import Pipeline, types

from dalitf_reference.eager import FlatIterator
from dalitf_reference.inputs import BoundInputs, bind_inputs
from dalitf_reference.library import OPS
from dalitf_reference.pipelines import external_sources, serialize_pipeline
from dalitf_reference.signature import element_spec, renamed


def dataset_options() -> tf.data.Options:
    """The options of every ``DALIDataset``: no autotuning, as DALI prefetches by itself."""
    options = tf.data.Options()
    options.experimental_optimization.apply_default_optimizations = False
    options.autotune.enabled = False
    return options


class _Handle(tf.data.Dataset):
    """Wraps the result of a dataset op as a ``tf.data.Dataset``."""

    def __init__(
        self, handle: tf.Tensor, spec: tuple[tf.TensorSpec, ...], inputs: list[tf.data.Dataset]
    ) -> None:
        self._spec = spec
        self._input_datasets = inputs
        super().__init__(handle)

    @property
    def element_spec(self) -> tuple[tf.TensorSpec, ...]:
        return self._spec

    def _inputs(self) -> list[tf.data.Dataset]:
        return self._input_datasets


class DALIDataset(_Handle):
    """The batches of a DALI pipeline, each a tuple with a tensor per output.

    The dataset is placed on the current ``tf.device``. Every iterator builds its own pipeline, with
    the arguments given here in place of those of ``pipeline``.

    Args:
        pipeline: The pipeline. It need not be built.
        output_dtypes: A ``tf.DType`` per output.
        output_shapes: A shape per output, batch dimension first. ``None`` is an unknown shape or
            dimension. Dimensions of size 1 are squeezed to fit.
        fail_on_device_mismatch: Whether outputs on another kind of device than the dataset's are
            an error. If not, they are copied.
        input_datasets: Only for ``experimental.DALIDatasetWithInputs``.
        batch_size: Samples per batch.
        num_threads: The size of DALI's thread pool. Below 1, the pipeline's is used.
        device_id: The index of DALI's GPU, or ``None`` for none.
        exec_separated: Use separate CPU and GPU queues. The pipeline must not be dynamic.
        exec_dynamic: Use the dynamic executor even if ``pipeline`` does not.
        prefetch_queue_depth: How many batches DALI runs ahead.
        cpu_prefetch_queue_depth: The CPU queue's depth, with ``exec_separated``.
        gpu_prefetch_queue_depth: The GPU queue's depth, with ``exec_separated``.
        dtypes: Deprecated name of ``output_dtypes``.
        shapes: Deprecated name of ``output_shapes``.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        output_dtypes: Any = None,
        output_shapes: Any = None,
        fail_on_device_mismatch: bool = True,
        *,
        input_datasets: Any = None,
        batch_size: int = 1,
        num_threads: int = 4,
        device_id: int | None = 0,
        exec_separated: bool = False,
        exec_dynamic: bool = False,
        prefetch_queue_depth: int = 2,
        cpu_prefetch_queue_depth: int = 2,
        gpu_prefetch_queue_depth: int = 2,
        dtypes: Any = None,
        shapes: Any = None,
    ) -> None:
        spec = element_spec(
            renamed("dtypes", output_dtypes, dtypes), renamed("shapes", output_shapes, shapes)
        )
        serialized = serialize_pipeline(pipeline)
        bound = self._bind_inputs(pipeline, input_datasets, batch_size, device_id)
        inputs = list(bound.by_name.values())
        with tf.device(bound.device) if bound.device else nullcontext():
            handle = OPS.dali_dataset(
                bound.handles(),
                input_names=list(bound.by_name),
                input_layouts=[each.layout or "" for each in inputs],
                input_batched=[int(bool(each.batch)) for each in inputs],
                pipeline=serialized,
                batch_size=batch_size,
                num_threads=num_threads,
                device_id=types.CPU_ONLY_DEVICE_ID if device_id is None else device_id,
                exec_separated=exec_separated,
                exec_dynamic=bool(exec_dynamic or pipeline.exec_dynamic),
                prefetch_queue_depth=prefetch_queue_depth,
                cpu_prefetch_queue_depth=cpu_prefetch_queue_depth,
                gpu_prefetch_queue_depth=gpu_prefetch_queue_depth,
                enable_memory_stats=bool(pipeline.enable_memory_stats),
                output_shapes=[output.shape for output in spec],
                output_dtypes=[output.dtype for output in spec],
                fail_on_device_mismatch=fail_on_device_mismatch,
            )
            bare = _Handle(handle, spec, [each.dataset for each in inputs])
            configured = bare.with_options(dataset_options())
        super().__init__(configured._variant_tensor, spec, [configured])
        self._may_block = tf.executing_eagerly() and not bound.need_inter_op_threads()

    def __iter__(self) -> Any:
        if not tf.executing_eagerly():
            return super().__iter__()
        return FlatIterator(self, may_block=self._may_block)

    def _bind_inputs(
        self, pipeline: Pipeline, input_datasets: Any, batch_size: int, device_id: int | None
    ) -> BoundInputs:
        if input_datasets is not None:
            raise TypeError("`input_datasets` needs experimental.DALIDatasetWithInputs")
        if nodes := external_sources(pipeline):
            raise ValueError(
                f"The pipeline has External Source nodes ({[node.name for node in nodes]}), "
                "so it needs experimental.DALIDatasetWithInputs"
            )
        return BoundInputs({})


class DALIDatasetWithInputs(DALIDataset):
    """A ``DALIDataset`` whose pipeline has external sources. It ends with its shortest input.

    ``input_datasets`` maps the name of each external source to a dataset of samples, or to an
    ``Input``. These may be on the host or on this dataset's GPU. An external source that has a
    ``source`` needs no entry.
    """

    def _bind_inputs(
        self, pipeline: Pipeline, input_datasets: Any, batch_size: int, device_id: int | None
    ) -> BoundInputs:
        return bind_inputs(pipeline, input_datasets, batch_size, device_id)
