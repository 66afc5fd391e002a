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
    lines = [f"Caught {sum(bool(finding.catches) for finding in faulty)} of {len(faulty)}."]
    for which in ("first", "second"):
        if names := {each.mutant.name for each in faulty if each.mutant.blind_set == which}:
            at_once = len(names - set(claims().survived_first_sight))
            lines.append(f"Of the {which} blind set, {at_once} of {len(names)} at first sight.")
    return " ".join(lines)


def document(findings):
    parts = ["\n".join([HEAD, *map(row, findings)]), totals(findings)]
    for finding in findings:
        for catch in finding.catches:
            account = f"{catch.id} ({catch.requirement}) {catch.status}\n{catch.message}"
            parts += [f"## {finding.mutant.name}", textwrap.indent(account, "    ")]
    return "\n\n".join(parts) + "\n"
