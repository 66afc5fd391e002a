"""Names the functions of a native library, without gdb or binutils."""

import ctypes
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from mmap import PROT_READ, mmap
from pathlib import Path

_ELF_64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
_SYMBOL_TABLES = (2, 11)  # SHT_SYMTAB, and SHT_DYNSYM, which a stripped library keeps.
# Elf64_Sym
_SYMBOL = [("name", "<u4"), ("flags", "<u4"), ("start", "<u8"), ("size", "<u8")]


def demangled(symbol: str) -> str:
    """Uses the C++ runtime, which every machine with TensorFlow has."""
    if not symbol.startswith("_Z"):
        return symbol
    try:
        demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    except OSError:
        return symbol
    demangle.restype = ctypes.c_void_p
    address = demangle(symbol.encode(), None, None, ctypes.byref(ctypes.c_int()))
    if not address:
        return symbol
    name = ctypes.string_at(address).decode()
    ctypes.CDLL(None).free(ctypes.c_void_p(address))
    return name


@cache
def function_at(library: str, offset: int) -> str:
    """The demangled name of the function that contains `offset`, or an empty string."""
    with (
        suppress(OSError, ValueError, IndexError, struct.error),
        Path(library).open("rb") as file,
        mmap(file.fileno(), 0, prot=PROT_READ) as elf,
    ):
        for symbol in _symbols_at(elf, offset):
            name, dot, clone = symbol.partition(".")  # GCC adds suffixes such as `.cold`.
            return demangled(name) + dot + clone
    return ""


def _symbols_at(elf: mmap, offset: int) -> Iterator[str]:
    import numpy as np  # TensorFlow has a million symbols. Only a crash needs this import.

    if elf[:6] != _ELF_64_LITTLE_ENDIAN:
        return
    start, entry_size, count = struct.unpack_from("<Q10xHH", elf, 0x28)
    sections = [struct.unpack_from("<4xI16xQQI", elf, start + n * entry_size) for n in range(count)]
    for kind, position, size, names_section in sorted(sections):
        if kind in _SYMBOL_TABLES:
            table = np.frombuffer(elf[position : position + size], _SYMBOL)
            inside = (table["start"] <= offset) & (offset < table["start"] + table["size"])
            for name in table["name"][inside]:
                begin = sections[names_section][1] + int(name)
                yield elf[begin : elf.find(b"\0", begin)].decode(errors="replace")
