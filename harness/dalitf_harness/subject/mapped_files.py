"""The files that this process has mapped into memory."""

from pathlib import Path

_DELETED = " (deleted)"


def mapped_files() -> list[Path]:
    """Without the files that were deleted or replaced after they were mapped."""
    return [Path(name) for name in _names() if not name.endswith(_DELETED)]


def replaced_files() -> list[Path]:
    """The paths that no longer hold the file that was mapped from them."""
    return [Path(name.removesuffix(_DELETED)) for name in _names() if name.endswith(_DELETED)]


def mapped_names() -> list[str]:
    """Both kinds, as text: each new process lists hundreds, and a `Path` is slow to make."""
    return list(dict.fromkeys(name.removesuffix(_DELETED) for name in _names()))


def _names() -> list[str]:
    lines = Path("/proc/self/maps").read_text(errors="surrogateescape").split("\n")
    return list(dict.fromkeys(line[line.index("/") :] for line in lines if "/" in line))
