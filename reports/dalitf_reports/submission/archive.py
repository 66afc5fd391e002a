"""Zip and tar.gz archives, read in memory and within limits. Nothing is ever extracted."""

import gzip
import io
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from dalitf_reports.errors import InputError
from dalitf_reports.storage.files import MIB, read_bytes
from dalitf_reports.storage.results import GZIP_MAGIC, gunzip
from dalitf_reports.text import first_line

SIZE_LIMIT = 256 * MIB
MEMBER_LIMIT = 1_000
# What Python's readers raise on a damaged, encrypted or exotic archive.
DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)
_SAFE_PART = re.compile(r"\w[\w.+-]*", re.ASCII)


class _Member(NamedTuple):
    name: str
    size: int
    is_folder: bool
    is_file: bool
    open: Callable[[], IO[bytes] | None]


def pack(files: Mapping[str, bytes], name: str) -> bytes:
    """A tar.gz if `name` ends like one, else a zip. The same files give the same bytes."""
    buffer = io.BytesIO()
    if name.lower().endswith((".tar.gz", ".tgz")):
        with tarfile.open(fileobj=buffer, mode="w") as tar:
            for path, data in files.items():
                header = tarfile.TarInfo(path)
                header.size = len(data)
                tar.addfile(header, io.BytesIO(data))
        return gzip.compress(buffer.getvalue(), mtime=0)
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, data in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (stat.S_IFREG | 0o644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def read_archive(path: Path) -> dict[str, bytes]:
    return unpack(read_bytes(path, limit=SIZE_LIMIT), str(path))


def unpack(data: bytes, name: str) -> dict[str, bytes]:
    members = _tar_members(data, name) if data.startswith(GZIP_MAGIC) else _zip_members(data, name)
    files: dict[str, bytes] = {}
    seen: set[str] = set()
    room = SIZE_LIMIT
    try:
        for member in members:
            path = member.name.removeprefix("./").removesuffix("/")
            room -= member.size
            if len(seen) >= MEMBER_LIMIT:
                raise InputError(f"{name}: holds more than the limit of {MEMBER_LIMIT:,} entries")
            if room < 0:
                raise InputError(
                    f"{name}: unpacks to more than the limit of {SIZE_LIMIT // MIB} MiB"
                )
            if error := _error_in(member, path, seen):
                raise InputError(f"{name}: {error}: {first_line(member.name)}")
            seen.add(path.lower())
            if member.is_file and (stream := member.open()):
                files[path] = stream.read(member.size + 1)
    except DAMAGE as error:
        raise InputError(f"{name}: is not a complete zip or tar.gz archive: {error}") from None
    return files


def _error_in(member: _Member, path: str, seen: set[str]) -> str | None:
    is_root = member.is_folder and path in ("", ".") and not member.name.startswith("/")
    if not is_root and not all(_SAFE_PART.fullmatch(part) for part in path.split("/")):
        return "holds an unsafe path"
    if not (member.is_file or member.is_folder) or member.size < 0:
        return "holds a link or a special file"
    return "holds one path twice" if path.lower() in seen else None


def _tar_members(data: bytes, name: str) -> Iterator[_Member]:
    with tarfile.open(fileobj=io.BytesIO(gunzip(data, name, limit=SIZE_LIMIT)), mode="r:") as tar:
        for entry in tar:
            opener = partial(tar.extractfile, entry)
            yield _Member(entry.name, entry.size, entry.isdir(), entry.isreg(), opener)


def _zip_members(data: bytes, name: str) -> Iterator[_Member]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for entry in archive.infolist():
            is_file = not entry.is_dir() and is_plain(entry, name)
            opener = partial(archive.open, entry)
            yield _Member(entry.orig_filename, entry.file_size, entry.is_dir(), is_file, opener)


def is_plain(entry: zipfile.ZipInfo, name: str) -> bool:
    """Whether an entry is an ordinary file. Only deflate is unpacked within a bound."""
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(f"{name}: {first_line(entry.filename)} is not compressed with deflate")
    return stat.S_IFMT(entry.external_attr >> 16) in (0, stat.S_IFREG)
