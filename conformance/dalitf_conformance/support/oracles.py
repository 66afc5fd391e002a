"""Oracles: the expected batches, computed without the subject."""

from collections.abc import Sequence

import numpy as np
from nvidia.dali import Pipeline

from dalitf_conformance.support.arrays import Array, Batch


def cycled(
    *outputs: Sequence[Array] | Array, batch_size: int, steps: int, first_step: int = 0
) -> list[Batch]:
    """The batches of readers that each repeat their samples in order."""

    def batch(samples: Sequence[Array] | Array, step: int) -> Array:
        positions = range(step * batch_size, (step + 1) * batch_size)
        if isinstance(samples, np.ndarray):
            return samples.take(positions, axis=0, mode="wrap")
        return np.stack([samples[position % len(samples)] for position in positions])

    return [
        tuple(batch(samples, step) for samples in outputs)
        for step in range(first_step, first_step + steps)
    ]


def standalone(pipeline: Pipeline, steps: int) -> list[Batch]:
    """The batches of standalone DALI. Give it a pipeline that the subject has not used."""
    pipeline.build()
    return [
        tuple(
            np.array((output.as_cpu() if hasattr(output, "as_cpu") else output).as_array())
            for output in pipeline.run()
        )
        for _ in range(steps)
    ]
