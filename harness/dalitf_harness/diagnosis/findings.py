"""What `doctor` and `check` tell the user."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from rich.console import Console

from dalitf_reports.text import printable

Level = Literal["ok", "note", "not run", "FAULT"]
_STYLES = {"ok": "green", "note": "yellow", "not run": "yellow", "FAULT": "bold red"}
_MARGIN = " " * 9


@dataclass(frozen=True)
class Finding:
    """`evidence` is the software's own message. `commands`, run in order, fix the problem."""

    level: Level
    summary: str
    advice: str = ""
    commands: Sequence[str] = ()
    evidence: str = ""

    def lines(self) -> list[str]:
        return [
            f"{self.level:{len(_MARGIN)}}{self.summary}",
            *(f"{_MARGIN}| {line}" for line in self.evidence.splitlines()),
            *(f"{_MARGIN}{line}".rstrip() for line in self.advice.splitlines()),
            *(f"{_MARGIN}$ {command}" for command in self.commands),
        ]


def without_repeated_commands(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Several findings often have the same commands, which need to run only once."""
    remedies: set[tuple[str, ...]] = set()
    for finding in findings:
        if finding.commands and tuple(finding.commands) in remedies:
            advice = f"{finding.advice}\n(the same commands as above)".lstrip("\n")
            yield replace(finding, advice=advice, commands=())
        else:
            remedies.add(tuple(finding.commands))
            yield finding


def print_findings(console: Console, findings: Iterable[Finding]) -> int:
    """Prints each finding as soon as it is known, and returns the exit code."""
    levels = set()
    for finding in without_repeated_commands(findings):
        levels.add(finding.level)
        first, *rest = map(printable, finding.lines())
        console.print(first, style=_STYLES[finding.level])
        for line in rest:
            console.print(line)
    return 1 if "FAULT" in levels else 3 if "not run" in levels else 0
