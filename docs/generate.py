"""Writes the generated parts of the manual. With `--check`, it fails if they are out of date."""

import re
import sys
from collections import Counter
from pathlib import Path

from dalitf_harness.config.suite import manifest
from dalitf_reports.model.catalogue import AREAS, TIERS, Requirement
from dalitf_reports.render.markdown import markdown_grid
from dalitf_reports.storage.inputs import read_inputs

ROOT = Path(__file__).parents[1]


def requirements() -> str:
    checks = Counter(check.requirement for check in manifest().checks)
    lines = [f"There are {len(checks)} requirements, with {checks.total():,} checks."]
    for area in AREAS:
        lines += ["", f"## {area}", "", "| ID | Level | Requirement | Source | Checks |"]
        lines.append("|---|---|---|---|--:|")
        for r in manifest().requirements:
            if r.area == area:
                cells = (r.id, r.level, r.statement + _scope(r), r.source, str(checks[r.id]))
                lines.append(f"| {' | '.join(cell.replace('|', '&#124;') for cell in cells)} |")
    return "\n".join(lines)


def grid() -> str:
    return markdown_grid(read_inputs([ROOT / "reports/published"]).runs)


def _scope(requirement: Requirement) -> str:
    scope = requirement.scope
    parts = [
        scope.dali and f"DALI `{scope.dali}`",
        scope.tensorflow and f"TensorFlow `{scope.tensorflow}`",
        "" if scope.tiers == TIERS else f"tier {' or '.join(scope.tiers)}",
        "a subject with a loader" if scope.needs_loader else "",
    ]
    return f" *({', '.join(filter(None, parts))})*" if any(parts) else ""


def main() -> None:
    for name, part in (("docs/requirements.md", requirements), ("README.md", grid)):
        old = (ROOT / name).read_text()
        before, _, after = re.split(r"(?s)<!-- generated -->(.*)<!-- /generated -->", old)
        new = f"{before}<!-- generated -->\n{part()}\n<!-- /generated -->{after}"
        if "--check" not in sys.argv:
            (ROOT / name).write_text(new)
        elif new != old:
            sys.exit(f"{name} is out of date: run docs/generate.py")


if __name__ == "__main__":
    main()
