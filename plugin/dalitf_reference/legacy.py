"""The legacy ``Dali`` op, which returns a pipeline's next batch each time it runs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf
from nvidia.dali import Pipeline

from dalitf_reference.library import OPS
from dalitf_reference.pipelines import serialize_pipeline

_UNDECLARED = ()


def DALIRawIterator() -> Callable[..., Any]:
    """Returns the op itself, which takes a serialized pipeline."""
    op: Callable[..., Any] = OPS.dali
    return op


def DALIIterator() -> Callable[..., Any]:
    """Returns ``DALIIteratorWrapper``."""
    return DALIIteratorWrapper


def DALIIteratorWrapper(
    pipeline: Pipeline | None = None,
    serialized_pipeline: bytes | None = None,
    sparse: Sequence[bool] = (),
    shapes: Sequence[Any] = (),
    dtypes: Sequence[tf.DType] = (),
    batch_size: int = -1,
    prefetch_queue_depth: int | Mapping[str, int] = 2,
    exec_dynamic: bool | None = None,
    **kwargs: Any,
) -> list[Any]:
    """Runs the op, and returns a ``tf.Tensor`` or ``tf.SparseTensor`` per output.

    Args:
        pipeline: The pipeline, unless ``serialized_pipeline`` is given.
        serialized_pipeline: The result of ``serialize_pipeline``.
        sparse: Which outputs are sparse. Their samples may differ in shape.
        shapes: The shape of each output. ``()`` declares none. That of a sparse output is used
            only for the batch size.
        dtypes: The dtype of each output.
        batch_size: By default the first dimension of the first shape, or else the pipeline's.
        prefetch_queue_depth: A depth, or ``{"cpu_size": …, "gpu_size": …}`` for separate queues.
        exec_dynamic: By default the pipeline's, and off with separate queues.
        **kwargs: The op's other attributes, such as ``num_threads`` and ``device_id``.
    """
    if serialized_pipeline is None:
        serialized_pipeline = serialize_pipeline(pipeline)
    queues = _queue_attributes(prefetch_queue_depth)
    if exec_dynamic is None:
        exec_dynamic = not queues["exec_separated"] and (pipeline is None or pipeline.exec_dynamic)
    is_sparse = _resized(sparse, len(dtypes), False)

    op_dtypes, op_shapes = [], []
    declared = _resized(shapes, len(dtypes), _UNDECLARED)
    for dtype, shape, as_sparse in zip(dtypes, declared, is_sparse, strict=True):
        op_dtypes += [tf.int64, dtype, tf.int64] if as_sparse else [dtype]
        op_shapes += [shape, _UNDECLARED, _UNDECLARED] if as_sparse else [shape]

    tensors = iter(
        OPS.dali(
            serialized_pipeline=serialized_pipeline,
            shapes=op_shapes,
            dtypes=op_dtypes,
            sparse=[bool(flag) for flag in sparse],
            batch_size=batch_size,
            exec_dynamic=bool(exec_dynamic),
            **queues,
            **kwargs,
        )
    )
    return [
        tf.SparseTensor(next(tensors), next(tensors), next(tensors)) if as_sparse else next(tensors)
        for as_sparse in is_sparse
    ]


def _queue_attributes(depth: int | Mapping[str, int]) -> dict[str, Any]:
    if not isinstance(depth, Mapping):
        return {"exec_separated": False, "gpu_prefetch_queue_depth": depth}
    if not depth.keys() >= {"cpu_size", "gpu_size"}:
        raise ValueError(f"`prefetch_queue_depth` needs the keys cpu_size and gpu_size: {depth!r}")
    return {
        "exec_separated": True,
        "cpu_prefetch_queue_depth": depth["cpu_size"],
        "gpu_prefetch_queue_depth": depth["gpu_size"],
    }


def _resized(values: Sequence[Any], count: int, filler: object) -> list[Any]:
    """Pads or truncates the values to one per output, as NVIDIA's plugin does."""
    return [*values, *[filler] * count][:count]
