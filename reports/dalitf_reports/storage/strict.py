"""Strict reading of the files that people write, where an unknown key is a typing mistake.

The models themselves ignore unknown keys, so that the results of a later release can be read.
"""

from typing import Any, TypeVar

import msgspec

T = TypeVar("T")


def convert_strictly(document: object, model: type[T]) -> T:
    """As `msgspec.convert`, but an unknown key at any depth raises `ValidationError`."""
    _reject_unknown_keys(document, msgspec.inspect.type_info(model), "$")
    return msgspec.convert(document, model)


def _reject_unknown_keys(value: Any, expected: msgspec.inspect.Type, where: str) -> None:
    if isinstance(expected, msgspec.inspect.StructType) and isinstance(value, dict):
        fields = {field.encode_name: field.type for field in expected.fields}
        for key, item in value.items():
            if key not in fields:
                raise msgspec.ValidationError(f"unknown field `{key}` - at `{where}`")
            _reject_unknown_keys(item, fields[key], f"{where}.{key}")
    elif isinstance(expected, msgspec.inspect.CollectionType) and isinstance(value, list):
        for index, item in enumerate(value):
            _reject_unknown_keys(item, expected.item_type, f"{where}[{index}]")
    elif isinstance(expected, msgspec.inspect.UnionType):
        for choice in expected.types:
            _reject_unknown_keys(value, choice, where)
