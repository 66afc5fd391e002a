"""Feeds the file's own `input_datasets` to the pipeline in DALI alone, as a dataset would."""

from typing import Any

from nvidia.dali import Pipeline

from dalitf_harness.pipeline_check.iterators import iterate, take
from dalitf_harness.pipeline_check.sources import ExternalSource


class InputFeed:
    """Make it before the pipeline is built."""

    def __init__(
        self, pipeline: Pipeline, inputs: dict[str, Any], sources: list[ExternalSource]
    ) -> None:
        # With a queue of one batch, each run reads exactly the batch that was fed before it.
        pipeline._prefetch_queue_depth = pipeline._cpu_queue_size = pipeline._gpu_queue_size = 1
        self._pipeline = pipeline
        self._inputs = []
        for source in sources:
            if not source.has_source:
                given = inputs[source.name]
                is_wrapped = hasattr(given, "layout")
                batch = given.batch if is_wrapped else False
                source.is_batched = source.is_batched if batch is None else batch
                iterator = iterate(given.dataset if is_wrapped else given)
                self._inputs.append((source, iterator, given.layout if is_wrapped else None))

    def feed(self) -> bool:
        """Feeds one batch to each input. It returns False at the end of any of them."""
        for source, iterator, layout in self._inputs:
            count = 1 if source.is_batched else self._pipeline.max_batch_size
            elements = [arrays[0] for arrays in take(iterator, count)]
            if len(elements) < count:
                return False
            data = elements[0] if source.is_batched else elements
            self._pipeline.feed_input(source.name, data, layout=layout)
        return True
