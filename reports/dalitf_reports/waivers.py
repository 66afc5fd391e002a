"""Waiver files, and deciding which waiver excuses a result."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import msgspec

from dalitf_reports.catalogue import Target, matches
from dalitf_reports.errors import InputError
from dalitf_reports.files import MIB, read_text
from dalitf_reports.model import Result, Waiver, Way

WAIVER_FORMAT = 1
LOAD_FAILURE = "the plugin does not load"
_CASELESS_VALUES = ("status", "tiers", "signal")


class _WaiverFile(msgspec.Struct, forbid_unknown_fields=True):
    version: int
    waiver: tuple[Waiver, ...] = ()


def read_waivers(path: Path, origin: Literal["shipped", "local"]) -> list[Waiver]:
    """The file's waivers. `origin` is the caller's word, never the file's."""
    try:
        document = _tidy(msgspec.toml.decode(read_text(path, limit=MIB)))
        if document.get("version") != WAIVER_FORMAT:
            raise InputError(
                f"{path}: this suite reads waiver files that begin `version = {WAIVER_FORMAT}`; "
                f"this one has {document.get('version', 'no version')!r}"
            )
        waivers = msgspec.convert(document, _WaiverFile).waiver
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: is not a valid waiver file: {error}") from None
    for waiver in waivers:
        if flaw := _flaw(waiver):
            raise InputError(f"{path}: waiver {waiver.id!r} {flaw}")
    return [msgspec.structs.replace(waiver, origin=origin) for waiver in waivers]


def covering(waivers: Iterable[Waiver], check_id: str, target: Target) -> list[Waiver]:
    """The waivers that name this check on this target, whatever its result."""
    return [
        waiver
        for waiver in waivers
        if any(matches(pattern, check_id) for pattern in waiver.checks)
        and not waiver.scope.excludes(target)
    ]


def waiver_for(result: Result, waivers: Iterable[Waiver], target: Target) -> Waiver | None:
    """The first waiver that describes this failure, or whose fault this pass shows mended."""
    if LOAD_FAILURE in result.message.partition("\n")[0]:
        return None
    for waiver in covering(waivers, result.id, target):
        if result.status == "passed" and not is_undefined(waiver):
            return waiver
        if result.status != "passed" and any(_describes(way, result) for way in waiver.ways):
            return waiver
    return None


def is_undefined(waiver: Waiver) -> bool:
    """Whether the fault is undefined behaviour, which may also pass and leave damage behind."""
    return any(way.status == "passed" for way in waiver.ways)


def _describes(way: Way, result: Result) -> bool:
    return (
        way.status == result.status
        and way.signal.upper() in ("", result.signal)
        and re.search(way.message, result.message, re.DOTALL) is not None
    )


def _flaw(waiver: Waiver) -> str | None:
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
        try:
            re.compile(way.message)
        except re.error as error:
            return f"has a `message` that is no regular expression: {error}"
    return None


def _tidy(value: Any, key: str = "") -> Any:
    """Forgive the letter case of keys and fixed words, and spaces around names."""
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
