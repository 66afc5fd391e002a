"""What the plugin reads from a DALI pipeline. DALI's private attributes are used only here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from nvidia.dali import Pipeline, types
from nvidia.dali._utils.external_source_impl import get_callback_from_source
from nvidia.dali.ops import ExternalSource


@dataclass(frozen=True)
class ExternalSourceNode:
    """An ``fn.external_source`` of a pipeline, with the arguments that it was given."""

    name: str
    layout: str | None
    dtype: Any  # NumPy's, or None
    batch: bool
    batch_info: bool
    has_num_outputs: bool
    repeats_last_on_gpu: bool
    # DALI's SourceDescription (source, kind, has_inputs, cycle), or None for a placeholder.
    source: Any
    # Returns a function that gives the items of one epoch of the `source`.
    open_epoch: Callable[[], Callable[..., Any]] | None = None


def serialize_pipeline(pipeline: Pipeline) -> bytes:
    """Returns the pipeline in the form that the ops take."""
    if not isinstance(pipeline, Pipeline):
        raise TypeError(f"`pipeline` must be a nvidia.dali.Pipeline, got {type(pipeline).__name__}")
    if pipeline._deserialized:
        raise NotImplementedError(
            "A pipeline from `Pipeline.deserialize` has no Python graph, so it cannot be used. "
            "Pass the pipeline that was serialized, or give the bytes to `DALIIterator`"
        )
    if pipeline._checkpoint is not None:
        raise ValueError(
            "The pipeline has a `checkpoint`, which is lost when it is serialized for TensorFlow. "
            "Save and restore the dataset's iterator with tf.train.Checkpoint instead"
        )
    try:
        serialized: bytes = pipeline.serialize()
    except RuntimeError as error:
        raise RuntimeError(
            "Cannot serialize the pipeline. TensorFlow runs it outside Python, so it cannot have "
            f"Python operators. {error}"
        ) from error
    return serialized


def external_sources(pipeline: Pipeline) -> list[ExternalSourceNode]:
    """The external sources that the outputs of a serialized pipeline depend on."""
    return [
        ExternalSourceNode(
            name=node.name,
            layout=node._layout,
            dtype=_declared_dtype(node),
            batch=node._batch,
            batch_info=bool(node._group.batch_info),
            has_num_outputs=node._group.is_multioutput,
            repeats_last_on_gpu=bool(node._op._repeat_last) and node._op._device == "gpu",
            source=None if node._callback is None else node._group.source_desc,
            open_epoch=partial(_open_epoch, pipeline, node._group),
        )
        for node in pipeline._ops or ()
        if isinstance(node._op, ExternalSource)
    ]


def has_gpu_outputs(pipeline: Pipeline) -> bool:
    """Whether a serialized pipeline leaves any output on a GPU."""
    return any(output.device == "gpu" for output in pipeline._graph_outputs)


class _LazyCallback:
    """A callback like DALI's own, which opens its iterable `source` only if it is called."""

    def __init__(self, description: Any) -> None:
        self._open = cache(partial(_new_callback, description))

    def __call__(self) -> Any:
        return self._open()()


def _open_epoch(pipeline: Pipeline, group: Any) -> Any:
    """DALI opens an iterable when its node is defined, so the first epoch uses that iterator.

    The pipeline gets a replacement, in case it is also run alone.
    """
    description = group.source_desc
    if description.kind.name == "CALLABLE":
        return description.source
    was_run = not pipeline._first_iter or pipeline._epoch_idx > 0
    if was_run or isinstance(group.callback, _LazyCallback):
        return _new_callback(description)
    unused, group.callback = group.callback, _LazyCallback(description)
    return unused


def _new_callback(description: Any) -> Any:
    return get_callback_from_source(description.source, description.cycle)[0]


def _declared_dtype(node: Any) -> Any:
    dtype = node._op._dtype
    return types.to_numpy_type(dtype) if isinstance(dtype, types.DALIDataType) else None
