"""Digests of batches, which are enough to describe and compare them."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from dalitf_reports.text import pluralize

Shape = tuple[int, ...]


@dataclass(frozen=True)
class OutputDigest:
    """One output of one batch, with a shape and a digest for each sample."""

    dtype: str
    shapes: tuple[Shape, ...]
    digests: tuple[bytes, ...]

    @classmethod
    def of(cls, dtype: object, samples: Iterable[NDArray[Any]]) -> "OutputDigest":
        seen = [(each.shape, hashlib.sha256(each.tobytes()).digest()[:16]) for each in samples]
        return cls(
            str(dtype), tuple(shape for shape, _ in seen), tuple(digest for _, digest in seen)
        )

    def __str__(self) -> str:
        return f"{self.dtype}{[len(self.shapes), *(self.shapes[0] if self.shapes else ())]}"


Batch = tuple[OutputDigest, ...]


def difference(actual: Sequence[Batch], expected: Sequence[Batch]) -> str | None:
    """Describes the first difference. Batches, outputs and samples are counted from 0."""
    for step, (ours, theirs) in enumerate(zip(actual, expected, strict=False)):
        if ours == theirs:
            continue
        if ours in expected:
            return f"batch {step} is the one that was expected as batch {expected.index(ours)}"
        if len(ours) != len(theirs):
            return f"batch {step} has {pluralize(len(ours), 'output')}, not {len(theirs)}"
        index, got, wanted = next(
            (n, a, b) for n, (a, b) in enumerate(zip(ours, theirs, strict=True)) if a != b
        )
        if (got.dtype, got.shapes) != (wanted.dtype, wanted.shapes):
            return f"batch {step}, output {index} is {got}, not {wanted}"
        wrong = [n for n, digest in enumerate(got.digests) if digest != wanted.digests[n]]
        extent = f"{len(wrong)} of {len(got.digests)} samples, first in sample {wrong[0]}"
        return f"batch {step}, output {index} has other values in {extent}"
    if len(actual) != len(expected):
        return f"there are {len(actual)} batches, not {len(expected)}"
    return None
