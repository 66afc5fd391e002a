"""Reads C++ symbols without binutils."""

import re
from typing import Literal

from dalitf_harness.isolation.native_symbols import demangled

Owner = Literal["TensorFlow", "DALI", "the C++ runtime", "CUDA"]

_OUTERMOST_NAME = re.compile(r"_Z(?:T[VIST]|GV|Thn?\d+_)?Z?N?[rVKRO]*(?:(\d+)(.*)|S[tsabiod])")
# TensorFlow carries its own Abseil, Protocol Buffers, Eigen and the rest.
_OWNERS: dict[Owner, str] = {
    "TensorFlow": r"tensorflow|tsl|xla|stream_executor|absl|google|Eigen|nsync|TFE?_\w+",
    "DALI": r"dali\w*",
    "the C++ runtime": r"std|__gnu_cxx|__cxxabiv1|__cxa_\w+|__gxx_\w+",
    "CUDA": r"_*cuda\w+|cu[A-Z]\w+",
}


def owner_of(symbol: str) -> Owner | None:
    name = symbol
    if found := _OUTERMOST_NAME.match(symbol):
        name = found[2][: int(found[1])] if found[1] else "std"
    return next((owner for owner, names in _OWNERS.items() if re.fullmatch(names, name)), None)


def string_abi(library: bytes, symbol: str) -> int | None:
    """The `_GLIBCXX_USE_CXX11_ABI` that a library was compiled with, if its symbols show it."""
    if re.search(r"std::(string\b|basic_string<)", demangled(symbol)):
        return 0
    if b"cxx11" in library:
        return 1
    return 0 if re.search(rb"\0_ZNK?Ss", library) else None
