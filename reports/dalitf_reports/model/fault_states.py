"""Finds which known faults a run shows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from dalitf_reports.model.catalogue import TIERS, Target, matches
from dalitf_reports.model.known_faults import KnownFault, worst_first
from dalitf_reports.model.results import FAILURES, Result, Run, Waiver, target_of
from dalitf_reports.model.waivers import waiver_for

State = Literal["present", "other_failure", "not_shown", "fixed", "not_checked"]


class FaultState(NamedTuple):
    """A known fault in one run. `results` are those of its checks that ran."""

    fault: KnownFault
    state: State
    results: list[Result]


def waiver_of(fault: KnownFault) -> Waiver:
    return Waiver(
        id=fault.id,
        checks=fault.checks,
        reason=fault.description,
        ways=fault.ways,
        scope=fault.scope,
        origin="shipped",
    )


def with_faults(run: Run, faults: Iterable[KnownFault]) -> Run:
    """The run with these descriptions in place of its own. A run of 0.1.0 has none."""
    given = {fault.id: fault for fault in faults}
    others = (fault for fault in run.faults if fault.id not in given)
    return replace(run, faults=(*given.values(), *others))


def fault_states(run: Run) -> list[FaultState]:
    """Each fault that applies to the run's versions, worst first."""
    target = target_of(run.environment, run.tier)
    by_name: dict[str, list[Result]] = defaultdict(list)
    for result in run.results:
        by_name[result.id.partition("[")[0]].append(result)
    states = []
    for fault in worst_first(_faults_of(run)):
        # A fault of another tier stays in the list, as not checked.
        if not replace(fault.scope, tiers=TIERS, needs=()).excludes(target):
            named = [] if fault.scope.excludes(target) else _results_of(fault, by_name)
            ran = list(filter(_ran, named))
            states.append(FaultState(fault, _state(fault, named, ran, run, target), ran))
    return states


def present_faults(run: Run) -> list[KnownFault]:
    """The known faults that the run found in the plugin itself, worst first."""
    return [
        fault
        for fault, state, _ in fault_states(run)
        if state == "present" and fault.component == "plugin"
    ]


def wrong_data_faults(runs: Iterable[Run]) -> list[KnownFault]:
    """The faults that give wrong data in any of the runs, each once."""
    found = {f.id: f for run in runs for f in present_faults(run) if f.harm == "wrong_data"}
    return worst_first(found.values())


def has_tested(run: Run) -> bool:
    """Whether any check reached the plugin."""
    return any(map(_ran, run.results))


def _ran(result: Result) -> bool:
    return result.status in ("passed", *FAILURES) and result.kind != "load"


def _faults_of(run: Run) -> Iterable[KnownFault]:
    """The run's own waiver decides which checks belong to a fault: releases differ in that."""
    faults = {fault.id: fault for fault in run.faults}
    for waiver in run.waivers:
        described = faults.get(waiver.id) if waiver.origin == "shipped" else None
        faults[waiver.id] = replace(
            described or _unclassified(waiver),
            checks=waiver.checks,
            ways=waiver.ways,
            scope=waiver.scope,
        )
    return faults.values()


def _unclassified(waiver: Waiver) -> KnownFault:
    title = f"A failure that a {waiver.origin} waiver accepts"
    return KnownFault(id=waiver.id, title=title, harm="unclassified", description=waiver.reason)


def _results_of(fault: KnownFault, by_name: dict[str, list[Result]]) -> list[Result]:
    names = dict.fromkeys(pattern.partition("[")[0] for pattern in fault.checks)
    if any("*" in name for name in names):
        names = dict.fromkeys(by_name)
    return [
        result
        for name in names
        for result in by_name.get(name, ())
        if any(matches(pattern, result.id) for pattern in fault.checks)
    ]


def _state(
    fault: KnownFault, named: Sequence[Result], ran: Sequence[Result], run: Run, target: Target
) -> State:
    if not fault.checks:
        return "present"
    if not ran:
        return "not_checked"
    if failures := [result for result in ran if result.status in FAILURES]:
        shown = any(_shows(fault, result, target) for result in failures)
        return "present" if shown else "other_failure"
    is_sure = not fault.can_pass_by_chance and all(result.waiver == fault.id for result in ran)
    return "fixed" if is_sure and _all_ran(fault, named, run) else "not_shown"


def _shows(fault: KnownFault, failure: Result, target: Target) -> bool:
    if failure.waiver == fault.id:
        return True
    if not fault.ways:
        return failure.waiver is None
    return waiver_for(failure, [waiver_of(fault)], target) is not None


def _all_ran(fault: KnownFault, named: Sequence[Result], run: Run) -> bool:
    """A subset has no result for what it leaves out, so there only exact IDs can be counted."""
    if (run.subset or run.shard) and not set(fault.checks) <= {result.id for result in named}:
        return False
    allowed = ("passed",) if run.environment.lacks else ("passed", "not_applicable")
    return all(result.status in allowed for result in named)
