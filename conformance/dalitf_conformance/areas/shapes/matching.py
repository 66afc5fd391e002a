"""The documented rule for fitting a batch to a declared shape, computed by trying every way."""

from collections.abc import Sequence
from itertools import combinations

Shape = tuple[int, ...]
Declared = Sequence[int | None] | None


def fits(actual: Sequence[int], declared: Declared) -> list[Shape]:
    """The result of each way to drop extents of 1 from `actual` so that it is as declared."""
    if declared is None:
        return [tuple(actual)]
    needed = {axis for axis, extent in enumerate(actual) if extent != 1}
    return [
        tuple(actual[axis] for axis in kept)
        for kept in combinations(range(len(actual)), len(declared))
        if needed <= set(kept)
        and all(wanted in (None, actual[axis]) for wanted, axis in zip(declared, kept, strict=True))
    ]
