"""Detects leaks. A leak grows in every round of equal work, and noise does not."""

import gc
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dalitf_harness import context

_ROUNDS = 6
_FLAT_ROUNDS = 2


@dataclass(frozen=True)
class Meter:
    """`allowance` is the growth in one round of work that does not count as a leak."""

    name: str
    read: Callable[[], int]
    allowance: int


def expect_flat(meters: Sequence[Meter], work: Callable[[], object], what: str) -> int:
    """Repeat `work` until each meter has had two rounds without growth. Returns the round count."""

    def levels_after(number: int) -> list[int]:
        context.note(f"Round {number} of {what}")
        work()
        gc.collect()
        return [meter.read() for meter in meters]

    # The first round fills pools and caches.
    before = levels_after(0)
    growth: dict[Meter, list[int]] = {meter: [] for meter in meters}
    for number in range(1, _ROUNDS + 1):
        after = levels_after(number)
        for meter, old, new in zip(meters, before, after, strict=True):
            growth[meter].append(new - old)
        before = after
        growing = [meter for meter in meters if not _is_flat(meter, growth[meter])]
        if not growing:
            return number + 1
    raise AssertionError(
        "; ".join(
            f"{meter.name}: expected growth of at most {meter.allowance} per {what}, "
            f"got {growth[meter]}"
            for meter in growing
        )
    )


def _is_flat(meter: Meter, growth: list[int]) -> bool:
    return sum(step <= meter.allowance for step in growth) >= _FLAT_ROUNDS
