"""Generated signatures, compared with NumPy."""

from dataclasses import dataclass

from hypothesis import strategies as st

from dalitf_conformance.areas.legacy.running import DTYPES, expect_outputs
from dalitf_conformance.support.arrays import Array, noise
from dalitf_conformance.support.bridge import Bridge
from dalitf_conformance.support.marks import requirement
from dalitf_conformance.support.properties import ForAll


@dataclass(frozen=True)
class Output:
    dtype: str
    sparse: bool
    shapes: list[tuple[int, ...]]

    def samples(self, seed: int) -> list[Array]:
        return [noise(self.dtype, shape, 10 * seed + n) for n, shape in enumerate(self.shapes)]


@st.composite
def outputs(draw: st.DrawFn, may_be_sparse: bool) -> Output:
    sparse = may_be_sparse and draw(st.booleans())
    shape = st.tuples(*[st.integers(1, 4)] * draw(st.integers(0, 4)))
    shapes = draw(st.lists(shape, min_size=1, max_size=4)) if sparse else [draw(shape)] * 3
    return Output(draw(st.sampled_from(DTYPES)), sparse, shapes)


def declared_shapes(signature: list[Output], batch_size: int) -> list[tuple[int, ...]]:
    """Leaves out those that meet the known fault `legacy-shape-unchecked-after-sparse`."""
    shapes = [() if output.sparse else (batch_size, *output.shapes[0]) for output in signature]
    if () in shapes[:-3]:
        first_sparse = shapes.index(())
        shapes[first_sparse:] = [()] * len(shapes[first_sparse:])
    return shapes


def try_signatures(bridge: Bridge, for_all: ForAll, may_be_sparse: bool) -> None:
    def holds(case: tuple[list[Output], int, int]) -> None:
        signature, batch_size, depth = case
        data = [output.samples(seed) for seed, output in enumerate(signature)]
        sparse = [output.sparse for output in signature]
        options = {"shapes": declared_shapes(signature, batch_size), "prefetch_queue_depth": depth}
        expect_outputs(bridge, data, sparse, batch_size, depth + 2, **options)

    signatures = st.lists(outputs(may_be_sparse), min_size=1, max_size=5)
    for_all(st.tuples(signatures, st.integers(1, 7), st.integers(1, 4)), holds, examples=18)


@requirement("LEGACY-001")
def test_any_dense_signature(bridge: Bridge, for_all: ForAll) -> None:
    try_signatures(bridge, for_all, may_be_sparse=False)


@requirement("LEGACY-008")
def test_any_sparse_signature(cpu_bridge: Bridge, for_all: ForAll) -> None:
    try_signatures(cpu_bridge, for_all, may_be_sparse=True)
