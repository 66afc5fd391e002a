"""Telling a leak from noise: a leak grows in every stretch of equal work, and noise does not."""

import gc
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dalitf_harness import context

_STRETCHES = 6
_FLAT_STRETCHES = 2


@dataclass(frozen=True)
class Meter:
    """`allowance` is the growth over one stretch of work that still counts as none."""

    name: str
    read: Callable[[], int]
    allowance: int


def expect_flat(meters: Sequence[Meter], work: Callable[[], object], what: str) -> int:
    """Repeat `work` until each meter has twice stayed flat, and return how often it ran."""

    def levels_after(stretch: int) -> list[int]:
        context.note(f"Stretch {stretch} of {what}")
        work()
        gc.collect()
        return [meter.read() for meter in meters]

    # The first stretch fills pools and caches.
    before = levels_after(0)
    growth: dict[Meter, list[int]] = {meter: [] for meter in meters}
    for stretch in range(1, _STRETCHES + 1):
        after = levels_after(stretch)
        for meter, old, new in zip(meters, before, after, strict=True):
            growth[meter].append(new - old)
        before = after
        growing = [meter for meter in meters if not _is_flat(meter, growth[meter])]
        if not growing:
            return stretch + 1
    raise AssertionError(
        "; ".join(
            f"{meter.name}: expected growth of at most {meter.allowance} per {what}, "
            f"got {growth[meter]}"
            for meter in growing
        )
    )


def _is_flat(meter: Meter, growth: list[int]) -> bool:
    return sum(step <= meter.allowance for step in growth) >= _FLAT_STRETCHES
