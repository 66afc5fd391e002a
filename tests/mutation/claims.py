"""Which requirements each mutant must fail, and why no mutant fails some."""

from functools import cache
from pathlib import Path

import msgspec

from dalitf_harness.config.suite import manifest, requirements


class Claims(msgspec.Struct, forbid_unknown_fields=True):
    survived_first_sight: list[str]
    excused: dict[str, str]
    fails: dict[str, list[str]]


@cache
def claims():
    return msgspec.toml.decode(Path(__file__).with_name("claims.toml").read_bytes(), type=Claims)


def cpu_musts():
    on_cpu = {check.requirement for check in manifest().checks if "cpu" in check.scope.tiers}
    return {name for name in on_cpu if requirements()[name].level == "MUST"}


def uncovered(failed):
    return sorted(cpu_musts() - set(failed) - set(claims().excused))
