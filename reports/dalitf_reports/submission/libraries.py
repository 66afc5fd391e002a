"""Reads the digests of a library or of a wheel's files, to compare them with a bundle."""

import hashlib
import re
import zipfile
from pathlib import Path
from typing import IO

from dalitf_reports.errors import InputError
from dalitf_reports.storage.files import MIB
from dalitf_reports.submission.archive import DAMAGE, is_plain

LIBRARY_LIMIT = 2048 * MIB
_SHARED_OBJECT = re.compile(r"\.so(\.\d+)*$")


def library_digests(path: Path) -> list[tuple[str, str]]:
    """The name and the SHA-256 of each."""
    try:
        with path.open("rb") as file:
            is_wheel = file.read(2) == b"PK"
            file.seek(0)
            if is_wheel:
                return _in_wheel(file, str(path))
            return [(path.name, _digest(file, str(path)))]
    except DAMAGE as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"{path}: cannot be read: {cause}") from None


def _in_wheel(file: IO[bytes], name: str) -> list[tuple[str, str]]:
    with zipfile.ZipFile(file) as wheel:
        entries = [
            entry
            for entry in wheel.infolist()
            if _SHARED_OBJECT.search(entry.filename) and is_plain(entry, name)
        ]
        if not entries:
            raise InputError(f"{name}: holds no shared library")
        if len({entry.filename for entry in entries}) < len(entries):
            raise InputError(f"{name}: holds two libraries under one path")
        if sum(entry.file_size for entry in entries) > LIBRARY_LIMIT:
            raise InputError(
                f"{name}: unpacks to more than the limit of {LIBRARY_LIMIT // MIB} MiB"
            )
        return [(entry.filename, _digest(wheel.open(entry), name)) for entry in entries]


def _digest(stream: IO[bytes], name: str) -> str:
    digest, size = hashlib.sha256(), 0
    while chunk := stream.read(MIB):
        digest.update(chunk)
        size += len(chunk)
        if size > LIBRARY_LIMIT:
            raise InputError(f"{name}: is larger than the limit of {LIBRARY_LIMIT // MIB} MiB")
    return digest.hexdigest()
