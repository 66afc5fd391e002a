"""Reads files with a size limit, and writes them atomically."""

import codecs
import os
from contextlib import suppress
from pathlib import Path

from dalitf_reports.errors import InputError
from dalitf_reports.text import first_line

MIB = 1 << 20


def user_path(text: str, base: Path = Path()) -> Path:
    """The absolute form of a path that a user wrote, which may begin with `~` and not exist."""
    try:
        path = (base / Path(text).expanduser()).absolute()
        with suppress(FileNotFoundError, NotADirectoryError):
            path.stat()
    except (OSError, RuntimeError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"{first_line(text, 80)}: is not a usable path: {cause}") from None
    return path


def read_text(path: Path, *, limit: int) -> str:
    """UTF-8, or UTF-16 with a byte order mark, of at most `limit` bytes."""
    return decode(read_bytes(path, limit=limit), str(path))


def read_bytes(path: Path, *, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if len(data) > limit:
        raise InputError(f"{path}: is larger than the limit of {limit / MIB:g} MiB")
    return data


def decode(data: bytes, name: str) -> str:
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}: line {line} is not UTF-8 text: save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path` atomically, so that a reader never sees half a file."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
