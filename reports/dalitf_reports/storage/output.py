"""Writing a command's files into the folder that the user chose."""

from collections.abc import Mapping
from pathlib import Path

from dalitf_reports.errors import InputError
from dalitf_reports.storage.files import write_atomically


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    target = folder
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in files.items():
            target = folder / name
            write_atomically(target, data)
    except OSError as error:
        raise InputError(f"{target}: cannot be written: {error.strerror}") from None
