"""Pairwise testing: a few cases that contain every pair of values of any two factors."""

from collections.abc import Sequence
from itertools import product
from typing import Any

_ORDER = 5


def all_pairs(*factors: Sequence[Any]) -> list[tuple[Any, ...]]:
    """The 25 rows of an orthogonal array, which holds up to 6 factors of up to 5 values."""
    if len(factors) > _ORDER + 1 or any(len(values) > _ORDER for values in factors):
        raise ValueError(f"at most {_ORDER + 1} factors of {_ORDER} values fit, got {factors}")
    rows = []
    for a, b in product(range(_ORDER), repeat=2):
        levels = [a, *((b + slope * a) % _ORDER for slope in range(_ORDER))]
        rows.append(tuple(f[level % len(f)] for f, level in zip(factors, levels, strict=False)))
    return rows
