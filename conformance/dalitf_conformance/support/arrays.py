"""Seeded arrays."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Batch = tuple[Array, ...]

DTYPES = (
    "bool",
    "float16",
    "float32",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "int8",
    "int16",
    "int32",
    "int64",
)


def noise(dtype: str, shape: Sequence[int], seed: int = 0) -> Array:
    """Random bit patterns of the type, including NaNs. The same on every host and NumPy version."""
    count = math.prod(shape)
    size = count * np.dtype(dtype).itemsize
    raw = np.random.PCG64(seed).random_raw(size // 8 + 1).view(np.uint8)[:size]
    return (raw & 1 if dtype == "bool" else raw).view(dtype).reshape(shape)


def numbered(count: int, shape: Sequence[int] = (), dtype: str = "int64") -> list[Array]:
    """`count` samples, of which the n-th is filled with n."""
    return [np.full(shape, number, dtype) for number in range(count)]
