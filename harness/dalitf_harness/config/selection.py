"""Selects the checks that a run must include."""

import argparse
import difflib
import re
from collections.abc import Sequence
from datetime import datetime, timezone

from dalitf_harness.config.settings import Settings
from dalitf_harness.config.suite import known_faults, requirements
from dalitf_reports.errors import InputError
from dalitf_reports.model.catalogue import AREAS, Check, matches
from dalitf_reports.model.results import Environment
from dalitf_reports.storage.journal import Opened


def area_of(check: Check) -> str:
    return check.id.partition(".")[0]


def select(checks: Sequence[Check], names: Sequence[str]) -> tuple[Check, ...]:
    """The checks that any of `names` means: an area, a requirement, a check or a pattern."""
    chosen: set[str] = set()
    for name in names:
        found = {check.id for check in checks if matches(name.strip(), check.id)}
        found = found or {check.id for check in checks if _means(name.strip().lower(), check)}
        if not found:
            raise InputError(_unknown(name, checks))
        chosen |= found
    return tuple(check for check in checks if check.id in chosen or not names)


def shard_argument(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N")
    return int(found[1]), int(found[2])


def opened_event(
    settings: Settings, checks: tuple[Check, ...], environment: Environment, *, subset: bool
) -> Opened:
    return Opened(
        started=datetime.now(timezone.utc).isoformat(timespec="seconds"),
        tier=settings.tier,
        subset=subset,
        environment=environment,
        checks=checks,
        requirements=tuple(requirements().values()),
        waivers=settings.waivers,
        faults=known_faults(),
    )


def _means(name: str, check: Check) -> bool:
    return name in (area_of(check), check.requirement.lower()) or matches(name, check.id.lower())


def _unknown(name: str, checks: Sequence[Check]) -> str:
    known = {*AREAS, *requirements(), *(check.id.partition("[")[0] for check in checks)}
    close = difflib.get_close_matches(name[:200], known, n=3)
    hint = f"did you mean {' or '.join(close)}?" if close else "`dalitf requirements` lists them"
    return f"{name!r} is not an area, a requirement or a check: {hint}"
