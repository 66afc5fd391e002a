"""Strategies for a pipeline's outputs and executor. Extents of 0 have separate checks."""

from collections.abc import Sequence
from typing import NamedTuple

from hypothesis import strategies as st

from dalitf_conformance.support.arrays import DTYPES, Array, noise
from dalitf_conformance.support.executors import AVAILABLE_EXECUTORS, Executor


class OutputSpec(NamedTuple):
    """`shape` is that of one sample."""

    dtype: str
    shape: tuple[int, ...]


def samples_of(signature: Sequence[OutputSpec], count: int) -> list[Array]:
    """For each output, `count` samples of noise that no other output has."""
    return [
        noise(output.dtype, (count, *output.shape), seed) for seed, output in enumerate(signature)
    ]


def assorted(outputs: int) -> list[OutputSpec]:
    """A signature in which adjacent outputs differ in type and shape."""
    shapes = ((3,), (), (2, 5), (4, 1, 3), (7,))
    return [OutputSpec(DTYPES[n % len(DTYPES)], shapes[n % len(shapes)]) for n in range(outputs)]


def signatures(max_outputs: int, max_rank: int = 3) -> st.SearchStrategy[list[OutputSpec]]:
    shapes = st.lists(st.integers(1, 5), max_size=max_rank).map(tuple)
    outputs = st.builds(OutputSpec, st.sampled_from(DTYPES), shapes)
    return st.lists(outputs, min_size=1, max_size=max_outputs)


def executors(max_depth: int = 9) -> st.SearchStrategy[Executor]:
    depths = st.integers(1, max_depth)
    return st.builds(Executor, st.sampled_from(("default", *AVAILABLE_EXECUTORS)), depths, depths)
