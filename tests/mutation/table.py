"""The findings as Markdown."""

import textwrap

from mutation.claims import claims
from mutation.mutants import CONTROL

HEAD = "| Mutant | Area | Base | Written | Fault | Caught by |\n|---|---|---|---|---|---|"


def row(finding):
    mutant = finding.mutant
    written = "blind" if mutant.blind else "sighted"
    caught_by = " ".join(catch.requirement for catch in finding.catches) or "SURVIVED"
    cells = (mutant.name, mutant.area, mutant.base, written, mutant.fault, caught_by)
    return f"| {' | '.join(cells)} |"


def totals(findings):
    faulty = [finding for finding in findings if finding.mutant is not CONTROL]
    blind = [finding.mutant.name for finding in faulty if finding.mutant.blind]
    at_once = set(blind) - set(claims().survived_first_sight)
    return (
        f"Caught {sum(bool(finding.catches) for finding in faulty)} of {len(faulty)}. "
        f"{len(blind)} were written blind, and {len(at_once)} of those were caught at first sight."
    )


def document(findings):
    parts = ["\n".join([HEAD, *map(row, findings)]), totals(findings)]
    for finding in findings:
        for catch in finding.catches:
            account = f"{catch.id} ({catch.requirement}) {catch.status}\n{catch.message}"
            parts += [f"## {finding.mutant.name}", textwrap.indent(account, "    ")]
    return "\n\n".join(parts) + "\n"
