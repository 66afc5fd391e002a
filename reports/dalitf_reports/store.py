"""Reading and writing `results.json`."""

from pathlib import Path

import msgspec

from dalitf_reports.errors import InputError
from dalitf_reports.files import MIB, decode, read_bytes
from dalitf_reports.journal import replay
from dalitf_reports.model import SCHEMA_VERSION, Run

RESULTS_NAME = "results.json"
JOURNAL_NAME = "journal.jsonl"
RESULTS_LIMIT = 256 * MIB


class _Stamp(msgspec.Struct):
    schema_version: int


def encode_run(run: Run) -> bytes:
    return msgspec.json.format(msgspec.json.encode(run), indent=1) + b"\n"


def decode_run(data: bytes, name: str) -> Run:
    text = decode(data, name)
    try:
        version = msgspec.json.decode(text, type=_Stamp).schema_version
        if version > SCHEMA_VERSION:
            raise InputError(
                f"{name}: has schema version {version}, and this suite reads up to "
                f"{SCHEMA_VERSION}: upgrade the suite"
            )
        return msgspec.json.decode(text, type=Run)
    except msgspec.ValidationError as error:
        raise InputError(f"{name}: is not a results file of this suite: {error}") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{name}: is truncated or is not JSON: {error}") from None


def load_run(path: Path) -> Run:
    """A results file, a journal, or the folder of a run, where the journal is the last resort."""
    if path.is_dir():
        found = [path / name for name in (RESULTS_NAME, JOURNAL_NAME) if (path / name).exists()]
        if not found:
            raise InputError(f"{path}: holds neither {RESULTS_NAME} nor {JOURNAL_NAME}")
        path = found[0]
    data = read_bytes(path, limit=RESULTS_LIMIT)
    if path.suffix.lower() == ".jsonl":
        return replay(data.splitlines(), str(path))
    return decode_run(data, str(path))
