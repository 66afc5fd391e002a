"""Prints the summary of a run: the first failures in full, then the counts by area."""

from collections import Counter
from pathlib import Path
from textwrap import indent

from rich.console import Console

from dalitf_harness.terminal.console import environment_heading
from dalitf_reports.model.catalogue import AREAS, Check, matches
from dalitf_reports.model.categories import triage_text
from dalitf_reports.model.results import FAILURES, Result, Run, target_of
from dalitf_reports.model.verdict import CERTIFYING, MEANINGS
from dalitf_reports.model.waivers import waivers_naming
from dalitf_reports.render.terminal import table_lines
from dalitf_reports.text import printable

_FAILURES_IN_FULL = 5
_COLUMNS = ("passed", "waived", "MUST", "SHOULD", "INFO", "n/a", "not run")
_TITLES = ("passed", "waived", "failed MUST", "SHOULD", "INFO", "n/a", "not run")


def print_summary(
    console: Console, run: Run, folder: Path | None, known: tuple[Check, ...]
) -> None:
    """`folder` holds the results, if they could be written; `known` are all the suite's checks."""
    is_loaded = not (run.problem and run.problem.kind == "load")
    if is_loaded:
        _print_failures(console, run)
    console.print(f"\n{environment_heading(run.environment)}", style="bold")
    if library := run.environment.plugin.library:
        console.print(printable(f"{Path(library.path).name} sha256:{library.sha256}"))
    if is_loaded and any(r.status == "passed" or r.status in FAILURES for r in run.results):
        _print_table(console, run)
    for remark in _remarks(run, known):
        console.print(printable(remark), style="yellow")
    colour = "green" if run.verdict in CERTIFYING else "yellow"
    console.print(
        f"Verdict: {run.verdict}, tier {run.tier} ({MEANINGS[run.verdict]})",
        style=f"bold {'red' if run.verdict == 'not_conformant' else colour}",
    )
    if folder:
        console.print(printable(f"Results: {folder} ({run.seconds:.0f} s)"))


def _print_failures(console: Console, run: Run) -> None:
    statements = {requirement.id: requirement.statement for requirement in run.requirements}
    # What is wrong with DALI or TensorFlow would look like the plugin's fault, above a pass.
    failures = [r for r in run.results if r.unwaived_failure and (run.subset or r.level != "INFO")]
    firsts: dict[str, Result] = {}
    for result in failures:
        firsts.setdefault(result.requirement, result)
    shown = sorted(firsts.values(), key=lambda r: _COLUMNS.index(r.level))
    for result in shown[:_FAILURES_IN_FULL]:
        console.print(f"\n{result.id} {result.status}", style="bold red")
        lines = [
            f"{result.requirement} ({result.level}): {statements.get(result.requirement, '')}",
            *result.message.splitlines()[:20],
            *filter(None, [_waiver_mismatch(result, run), triage_text(result)]),
            f"Reproduce: {result.reproduce}",
        ]
        console.print(indent(printable("\n".join(lines)), "  | "))
    if rest := len(failures) - len(shown[:_FAILURES_IN_FULL]):
        console.print(f"\n{rest} more in results.json; `dalitf report` shows them all.")


def _waiver_mismatch(result: Result, run: Run) -> str:
    waivers = waivers_naming(run.waivers, result.id, target_of(run.environment, run.tier))
    if not waivers:
        return ""
    return (
        f"The waiver {waivers[0].id!r} names this check, but does not excuse it: "
        "it failed in another way, or its cases are generated."
    )


def _print_table(console: Console, run: Run) -> None:
    rows: list[tuple[object, ...]] = [("", *_TITLES)]
    styles: list[str | None] = ["bold"]
    for area in AREAS:
        if counts := Counter(_column(result) for result in run.results if result.area == area):
            rows.append((area, *(counts[name] or "." for name in _COLUMNS)))
            styles.append("red" if counts["MUST"] else "yellow" if counts["not run"] else None)
    lines = table_lines(rows, right_aligned=range(1, len(_TITLES) + 1))
    for line, style in zip(lines, styles, strict=True):
        console.print(line, style=style)


def _column(result: Result) -> str:
    if result.status in FAILURES:
        return "waived" if result.waiver else result.level
    return {"not_applicable": "n/a", "not_run": "not run"}.get(result.status, "passed")


def _remarks(run: Run, known: tuple[Check, ...]) -> list[str]:
    plugin = run.environment.plugin
    remarks = list(run.environment.notes)
    if not run.problem:
        for other in plugin.passed_over:
            error = other.error.removeprefix(f"{other.path}: ")
            remarks.append(f"Skipped library: {other.path}: {error}")
        if not plugin.has_loader and any(result.area == "loader" for result in run.results):
            remarks.append("The subject has no loader: the loader area does not apply.")
        if below := [r.id for r in run.results if r.unwaived_failure and r.level == "INFO"]:
            remarks.append(f"INFO, about DALI or TensorFlow and not counted: {_first_few(below)}")
    still_needed = {result.waiver for result in run.results if result.status in FAILURES}
    if fixed := sorted({r.waiver for r in run.results if r.waiver} - still_needed):
        names = _first_few(fixed)
        remarks.append(f"Fixed: {len(fixed)} of the waived faults did not show ({names})")
    for waiver in run.waivers:
        if waiver.origin == "local" and not any(
            matches(pattern, check.id) for pattern in waiver.checks for check in known
        ):
            remarks.append(f"The waiver {waiver.id!r} names no check of this suite.")
    remarks += _triage_remarks(run)
    if run.problem:
        remarks.append(run.problem.message)
        if run.problem.kind in ("environment", "hardware"):
            remarks.append("`dalitf doctor` says more.")
    elif lost := next((result for result in run.results if result.status == "not_run"), None):
        remarks.append(f"Not run: {lost.id}: {lost.message}")
    return remarks


def _first_few(names: list[str]) -> str:
    return ", ".join(names[:3]) + ", ..." * (len(names) > 3)


def _triage_remarks(run: Run) -> list[str]:
    tried = [result.triage for result in run.results if result.triage]
    if not tried:
        return []
    ours = sum(triage.status == "passed" for triage in tried)
    below = sum(triage.status in FAILURES for triage in tried)
    remarks = [f"Triage: the reference passes {ours} of the failed checks, and fails {below} too."]
    untried = [triage for triage in tried if triage.status not in ("passed", *FAILURES)]
    return remarks + [f"It could not run {len(untried)}: {first.message}" for first in untried[:1]]
