"""Describes a pipeline's external sources, and watches what they return."""

from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any

import numpy as np
from nvidia.dali import Pipeline

_VIEWS = {"Reshape", "Reinterpret", "Squeeze", "ExpandDims"}


@dataclass
class ExternalSource:
    """One `external_source`. Without `has_source` the caller must feed it."""

    name: str
    has_source: bool
    is_batched: bool
    is_split: bool
    is_parallel: bool
    repeats_last: bool
    can_end: bool
    raises_at_end: bool
    is_uniform: bool = True
    has_view: bool = False


def watch_sources(pipeline: Pipeline, *, reorder: bool) -> list[ExternalSource]:
    """`is_uniform` is updated as the pipeline runs.

    With `reorder`, sources are started twice and called in reverse order. A dataset may do
    either, so a source whose data then changes cannot be compared.
    """
    nodes = [node for node in pipeline._ops if type(node._op).__name__ == "ExternalSource"]
    groups = list(dict.fromkeys(node._group for node in nodes if node._callback is not None))
    in_process = [group for group in groups if not group.parallel]
    pipeline._seq_input_callbacks = in_process[::-1] if reorder else in_process
    viewed = [node.inputs[0].source for node in pipeline._ops if type(node._op).__name__ in _VIEWS]
    sources = []
    for node in nodes:
        group = node._group if node._callback is not None else None
        description = group.source_desc if group else None
        kind = description.kind.name if description else ""
        cycle = description.cycle if description else None
        source = ExternalSource(
            name=node.name,
            has_source=group is not None,
            is_batched=bool(group.batch) if group else node._op._batch is not False,
            is_split=node._output_index is not None,
            is_parallel=bool(group and group.parallel),
            repeats_last=bool(getattr(node._op, "_repeat_last", False)),
            can_end=kind != "CALLABLE" and cycle in (None, False, "no"),
            raises_at_end=cycle == "raise",
            has_view=node in viewed,
        )
        if group and group in in_process and not source.is_split:
            if reorder and description and kind == "ITERABLE":
                passes = (
                    repeat(description.source, 1) if source.can_end else repeat(description.source)
                )
                group.callback = chain.from_iterable(passes).__next__
            group.callback = _watched(group.callback, source)
        sources.append(source)
    return sources


def _watched(callback: Any, source: ExternalSource) -> Any:
    def call(*args: Any) -> Any:
        data = callback(*args)
        if source.is_batched and isinstance(data, list | tuple):
            shapes = {each.shape for each in data if isinstance(each, np.ndarray)}
            source.is_uniform &= len(shapes) <= 1
        return data

    return call
