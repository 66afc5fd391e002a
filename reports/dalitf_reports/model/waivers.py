"""Decides which waiver excuses a result."""

import re
from collections.abc import Iterable

from dalitf_reports.model.catalogue import Target, matches
from dalitf_reports.model.results import ExpectedFailure, Result, Waiver

LOAD_FAILURE = "the plugin does not load"


def waivers_naming(waivers: Iterable[Waiver], check_id: str, target: Target) -> list[Waiver]:
    """The waivers that name this check on this target, whatever its result."""
    return [
        waiver
        for waiver in waivers
        if any(matches(pattern, check_id) for pattern in waiver.checks)
        and not waiver.scope.excludes(target)
    ]


def waiver_for(result: Result, waivers: Iterable[Waiver], target: Target) -> Waiver | None:
    """The first waiver that describes this failure, or whose fault this pass shows as fixed."""
    if result.kind == "load":
        return None
    for waiver in waivers_naming(waivers, result.id, target):
        if result.status == "passed" and not is_undefined(waiver):
            return waiver
        if result.status != "passed" and any(_describes(way, result) for way in waiver.ways):
            return waiver
    return None


def is_undefined(waiver: Waiver) -> bool:
    """Whether the fault is undefined behaviour, which may also pass and leave damage behind."""
    return any(way.status == "passed" for way in waiver.ways)


def _describes(way: ExpectedFailure, result: Result) -> bool:
    return (
        way.status == result.status
        and way.signal.upper() in ("", result.signal)
        and re.search(way.message, result.message, re.DOTALL) is not None
    )
