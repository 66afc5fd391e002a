"""The type objects of the dynamic API."""

from typing import Any

import numpy as np
from nvidia.dali import types

from dalitf_conformance.areas.dynamic.contents import DALI_DTYPES
from dalitf_conformance.support.expect import expect_equal
from dalitf_conformance.support.marks import requirement

KINDS = {"i": "signed", "u": "unsigned", "f": "float", "b": "bool"}
EXPONENT_AND_SIGNIFICAND = {
    "float16": (5, 10),
    "float32": (8, 23),
    "float64": (11, 52),
    "bfloat16": (8, 7),
}
ENUMS = {"DataType": "DATA_TYPE", "ImageType": "IMAGE_TYPE", "InterpType": "INTERP_TYPE"}


@requirement("DYN-013")
def test_type_attributes(ndd: Any) -> None:
    for name in (*DALI_DTYPES, "bfloat16"):
        dtype, like = getattr(ndd, name), np.dtype(name.replace("bfloat", "float"))
        assert isinstance(dtype, ndd.DType), f"{name}: expected a DType, got {dtype!r}"
        expect_equal(dtype.kind, ndd.DType.Kind[KINDS[like.kind]], f"{name}: kind")
        expect_equal((dtype.bytes, dtype.bits), (like.itemsize, 8 * like.itemsize), f"{name}: size")
    for name, expected in EXPONENT_AND_SIGNIFICAND.items():
        dtype = getattr(ndd, name)
        expect_equal((dtype.exponent_bits, dtype.significand_bits), expected, f"{name}: bits")
    for name, type_id in ENUMS.items():
        dtype = getattr(ndd, name)
        expect_equal(dtype.kind, ndd.DType.Kind.enum, f"{name}: kind")
        expect_equal(dtype.type_id, getattr(types, type_id), f"{name}: type_id")


@requirement("DYN-014")
def test_type_conversions(ndd: Any) -> None:
    for name in DALI_DTYPES:
        dtype = getattr(ndd, name)
        type_id = getattr(types, "FLOAT" if name == "float32" else name.upper())
        expect_equal((dtype.type_id, ndd.type_id(dtype)), (type_id, type_id), f"{name}: type_id")
        for key, convert in (
            (type_id, ndd.DType.from_type_id),
            (np.dtype(name), ndd.DType.from_fw_type),
            (dtype.name, ndd.DType.parse),
        ):
            expect_equal(convert(key), dtype, f"{convert.__name__}({key!r})")
            expect_equal(ndd.dtype(key), dtype, f"dtype({key!r})")
