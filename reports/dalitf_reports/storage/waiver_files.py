"""Reads and validates the waiver files that people write."""

from pathlib import Path
from typing import Any, Literal

import msgspec

from dalitf_reports.errors import InputError
from dalitf_reports.model.results import Waiver
from dalitf_reports.model.waivers import expression_error
from dalitf_reports.storage.files import MIB, read_text
from dalitf_reports.storage.strict import convert_strictly
from dalitf_reports.text import first_line

WAIVER_FORMAT = 1

_CASELESS_VALUES = ("status", "tiers", "signal")


class _WaiverFile(msgspec.Struct):
    version: int
    waiver: tuple[Waiver, ...] = ()


def read_waivers(path: Path, origin: Literal["shipped", "local"]) -> list[Waiver]:
    """The file's waivers. The caller sets `origin`; a file cannot."""
    try:
        document = _tidy(msgspec.toml.decode(read_text(path, limit=MIB)))
        if document.get("version") != WAIVER_FORMAT:
            raise InputError(
                f"{path}: this suite reads waiver files that begin `version = {WAIVER_FORMAT}`; "
                f"this one has {document.get('version', 'no version')!r}"
            )
        waivers = convert_strictly(document, _WaiverFile).waiver
    except (msgspec.DecodeError, RecursionError, ValueError) as error:
        raise InputError(f"{path}: is not a valid waiver file: {first_line(str(error))}") from None
    for waiver in waivers:
        if mistake := waiver_error(waiver):
            raise InputError(f"{path}: waiver {waiver.id!r} {mistake}")
    return [msgspec.structs.replace(waiver, origin=origin) for waiver in waivers]


def waiver_error(waiver: Waiver) -> str | None:
    if not waiver.id:
        return "has an empty id"
    if not waiver.reason:
        return "has no reason: say why the failure is accepted"
    if not waiver.checks or not all(waiver.checks):
        return "names no check"
    if all(way.status == "passed" for way in waiver.ways):
        return "lists no way in which its checks fail"
    for way in waiver.ways:
        if way.status == "failed" and not way.message:
            return "needs a `message` for status `failed`, or it would excuse any failure"
    return expression_error(waiver.ways)


def _tidy(value: Any, key: str = "") -> Any:
    """Ignore the letter case of keys and fixed words, and spaces around names."""
    if isinstance(value, dict):
        tidied = {name.strip().lower(): item for name, item in value.items()}
        if len(tidied) < len(value):
            raise msgspec.DecodeError(f"a key is given twice among {', '.join(value)}")
        return {name: _tidy(item, name) for name, item in tidied.items()}
    if isinstance(value, list):
        return [_tidy(item, key) for item in value]
    if isinstance(value, str) and key != "message":
        return value.strip().lower() if key in _CASELESS_VALUES else value.strip()
    return value
