"""The order in which a reader that does not shuffle gives its samples."""

import math


def positions(count: int, batch_size: int, steps: int, *, padded: bool) -> list[list[int]]:
    """For each batch, the numbers of its samples."""
    epoch = math.ceil(count / batch_size) * batch_size if padded else count
    return [
        [min(n % epoch, count - 1) for n in range(step * batch_size, (step + 1) * batch_size)]
        for step in range(steps)
    ]
