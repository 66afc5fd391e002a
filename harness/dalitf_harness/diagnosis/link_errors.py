"""Finds the cause of an error of the dynamic linker."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

from dalitf_harness.diagnosis.symbols import owner_of, string_abi
from dalitf_harness.isolation.native_symbols import demangled

_LIBRARY = re.compile(r"(?:^|\s)(/[^:\n]*?\.so[\d.]*): ")
_UNDEFINED = re.compile(r"undefined symbol: ([\w.$]+)")
_TOO_NEW = re.compile(r"version [`']((?:GLIBCXX|CXXABI|GLIBC)_[\w.]+)' not found")
_UNOPENED = re.compile(r"([^\s:]+): cannot open shared object file")
_DAMAGED = re.compile(r"invalid ELF header|file too short|wrong ELF class|cannot read file data")
_NAMED_FOR = re.compile(r"libdali_tf_(\d+)_(\d+)\.so")
_MACHINE = slice(18, 20)  # Of an ELF header.


@dataclass(frozen=True)
class Cause:
    """`summary` continues a sentence that starts with "the library"."""

    summary: str
    detail: str = ""


def cause_of(error: str) -> Cause | None:
    path = library_in(error)
    if found := _TOO_NEW.search(error):
        runtime = "C" if found[1].startswith("GLIBC_") else "C++"
        return Cause(f"was built on a newer system: this {runtime} runtime has no {found[1]}")
    if found := _UNDEFINED.search(error):
        return _undefined(found[1].rstrip("."), path)
    if _DAMAGED.search(error):
        return Cause("is damaged, or is not a library for this machine")
    if found := _UNOPENED.search(error):
        return _unopened(found[1], path)
    return None


def library_in(error: str) -> Path | None:
    found = _LIBRARY.search(error)
    return Path(found[1]) if found else None


def version_in_name(library: Path) -> str | None:
    found = _NAMED_FOR.fullmatch(library.name)
    return f"{found[1]}.{found[2]}" if found else None


def imported_version(module: str) -> str:
    return str(sys.modules[module].__version__)


def _undefined(symbol: str, path: Path | None) -> Cause:
    owner = owner_of(symbol)
    detail = f"The missing symbol is {demangled(symbol)}\n"
    if owner is None:
        detail += "It belongs to neither TensorFlow nor DALI: the build left out a file or library."
        return Cause("was not linked completely", detail)
    detail += f"It belongs to {owner}"
    if owner == "DALI":
        version = imported_version("nvidia.dali")
        return Cause("was built for another DALI", f"{detail}, and {version} does not have it.")
    if owner == "CUDA":
        return Cause("was not linked with the CUDA library that it calls", f"{detail}.")
    if owner != "TensorFlow":
        return Cause("was built with a newer compiler than this C++ runtime's", f"{detail}.")
    tensorflow_abi = int(getattr(sys.modules["tensorflow"], "__cxx11_abi_flag__", 1))
    library_abi = string_abi(_contents(path), symbol)
    if library_abi not in (None, tensorflow_abi):
        detail += (
            f", which has _GLIBCXX_USE_CXX11_ABI={tensorflow_abi}; the library has {library_abi}."
        )
        return Cause("was built for another C++ ABI", detail)
    detail += f", and {imported_version('tensorflow')} does not have it."
    if path and (made_for := version_in_name(path)):
        detail += f" By its name, the library is for {made_for}."
    return Cause("was built for another TensorFlow", detail)


def _unopened(name: str, path: Path | None) -> Cause:
    # The linker reports a library for another processor as missing.
    header = _contents(path)[: _MACHINE.stop]
    if header and header[_MACHINE] != _contents(Path(sys.executable))[_MACHINE]:
        return Cause("was built for another processor")
    if name.startswith("/"):
        return Cause("cannot be read: it is a dangling link, or you lack the permission")
    advice = "If you have that library, add its folder to LD_LIBRARY_PATH."
    return Cause(f"needs {name}, which is not found", advice)


def _contents(path: Path | None) -> bytes:
    try:
        return path.read_bytes() if path else b""
    except OSError:
        return b""
