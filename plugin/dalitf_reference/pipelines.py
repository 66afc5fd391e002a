"""What the plugin reads from a DALI pipeline. DALI's private attributes are used only here."""

from dataclasses import dataclass
from typing import Any

from nvidia.dali import Pipeline, types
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


def serialize_pipeline(pipeline: Pipeline) -> bytes:
    """Returns the pipeline in the form that the ops take."""
    if not isinstance(pipeline, Pipeline):
        raise TypeError(f"`pipeline` must be a nvidia.dali.Pipeline, got {type(pipeline).__name__}")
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
        )
        for node in pipeline._ops or ()
        if isinstance(node._op, ExternalSource)
    ]


def has_gpu_outputs(pipeline: Pipeline) -> bool:
    """Whether a serialized pipeline leaves any output on a GPU."""
    return any(output.device == "gpu" for output in pipeline._graph_outputs)


def _declared_dtype(node: Any) -> Any:
    dtype = node._op._dtype
    return types.to_numpy_type(dtype) if isinstance(dtype, types.DALIDataType) else None
