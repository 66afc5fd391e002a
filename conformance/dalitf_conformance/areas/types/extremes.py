"""Values that a conversion to another type would change."""

import numpy as np

from dalitf_conformance.support.arrays import Array

_FLOAT32_BITS = (
    0x00000000,  # 0
    0x80000000,  # -0
    0x00000001,  # the least subnormal
    0x807FFFFF,  # the greatest subnormal, negative
    0x00800000,  # the least normal
    0x3F800001,  # 1 and the last bit
    0x7F7FFFFF,  # the greatest
    0xFF7FFFFF,  # the least
    0x7F800000,  # infinity
    0xFF800000,  # -infinity
    0x7FC00000,  # quiet NaN
    0xFFC12345,  # quiet NaN with a sign and a payload
    0x7F800001,  # signalling NaN
)


def extremes(dtype: str) -> Array:
    """Every value of a type of up to 16 bits, or the boundary values of a wider type."""
    if dtype == "bool":
        return np.array([False, True])
    if dtype == "float32":
        return np.array(_FLOAT32_BITS, "uint32").view(dtype)
    bits = 8 * np.dtype(dtype).itemsize
    if bits <= 16:
        return np.arange(1 << bits).astype(f"uint{bits}").view(dtype)
    near_powers = (
        sign * (1 << power) + offset
        for power in range(bits)
        for sign in (1, -1)
        for offset in (-1, 0, 1)
    )
    return np.array([value % (1 << bits) for value in near_powers], f"uint{bits}").view(dtype)


def extreme_samples(dtype: str) -> list[Array]:
    """Three samples that hold the extremes in different places."""
    values = extremes(dtype)
    return [values, values[::-1], np.roll(values, len(values) // 3)]
