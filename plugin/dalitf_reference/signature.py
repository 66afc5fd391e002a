"""Converts the ``output_dtypes`` and ``output_shapes`` arguments to an element spec."""

import warnings
from typing import Any

import tensorflow as tf


def renamed(name: str, value: Any, deprecated_value: Any) -> Any:
    """The value of ``output_<name>``, which may also be given under the deprecated ``<name>``."""
    if deprecated_value is None:
        return value
    if value is not None:
        raise ValueError(f"Got both `output_{name}` and the deprecated `{name}`: drop `{name}`")
    # FutureWarning, because Python hides a DeprecationWarning from most users.
    warnings.warn(f"`{name}` is deprecated: use `output_{name}`", FutureWarning, stacklevel=3)
    return deprecated_value


def element_spec(dtypes: Any, shapes: Any) -> tuple[tf.TensorSpec, ...]:
    """One spec per output, in a named tuple if the dtypes are in one.

    A single dtype goes with a single shape, and gives a 1-tuple.
    """
    if isinstance(dtypes, tf.DType):
        dtypes, shapes = (dtypes,), (shapes,)
    if not (
        isinstance(dtypes, tuple | list)
        and dtypes
        and all(isinstance(dtype, tf.DType) for dtype in dtypes)
    ):
        raise TypeError(f"`output_dtypes` must be a tf.DType or a tuple of them, got {dtypes!r}")
    if shapes is None:
        shapes = [None] * len(dtypes)
    if not isinstance(shapes, tuple | list):
        raise TypeError(f"`output_shapes` must be a tuple with a shape per dtype, got {shapes!r}")
    if len(shapes) != len(dtypes):
        raise ValueError(
            f"`output_shapes` has {len(shapes)} entries and `output_dtypes` has {len(dtypes)}"
        )
    pairs = zip(shapes, dtypes, strict=True)
    return packed_like(dtypes, [tf.TensorSpec(_shape(shape), dtype) for shape, dtype in pairs])


def packed_like(model: Any, items: list[Any]) -> tuple[Any, ...]:
    """The items as a tuple, which is named if ``model`` is."""
    return type(model)(*items) if hasattr(model, "_fields") else tuple(items)


def _shape(shape: Any) -> tf.TensorShape:
    try:
        return tf.TensorShape(shape)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{shape!r} in `output_shapes` is not a shape: {error}") from error
