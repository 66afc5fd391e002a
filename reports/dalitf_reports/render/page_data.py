"""The runs in the form that the page's scripts read.

A hundred runs share most of their checks and messages, so each text is stored once, in `texts`,
and a run's outcomes are one character for each check.
"""

from collections.abc import Sequence
from typing import Any

from dalitf_reports.model.categories import (
    CATEGORIES,
    CATEGORY_LABELS,
    category_of,
    status_text,
    triage_text,
)
from dalitf_reports.model.cells import cell_of, labels, slugs
from dalitf_reports.model.facts import facts_of
from dalitf_reports.model.grid import grid_status_of
from dalitf_reports.model.results import Result, Run
from dalitf_reports.text import printable, truncate_middle

_TEXT_LIMIT = 20_000
_ABSENT = "-"
_CODES = {outcome: str(number) for number, outcome in enumerate(CATEGORIES)}


class _Texts(dict[str, int]):
    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return self[text]


def page_data(runs: Sequence[Run]) -> dict[str, Any]:
    texts = _Texts({"": 0})
    checks: dict[tuple[str, str, str, str, int], int] = {}
    packed = [_packed(run, texts, checks) for run in runs]
    return {
        "outcomes": [(outcome, CATEGORY_LABELS[outcome]) for outcome in CATEGORIES],
        "checks": [[printable(field) for field in check[:4]] for check in checks],
        "runs": [
            {"slug": slug, "label": label, **run}
            for slug, label, run in zip(slugs(runs), labels(runs), packed, strict=True)
        ],
        "texts": [printable(truncate_middle(text, _TEXT_LIMIT)) for text in texts],
    }


def _packed(
    run: Run, texts: _Texts, checks: dict[tuple[str, str, str, str, int], int]
) -> dict[str, Any]:
    outcomes: dict[int, str] = {}
    details: dict[int, list[int]] = {}
    for result in run.results:
        # A check that a run holds twice gets a second row, so that neither result is hidden.
        key = (result.id, result.requirement, result.area, result.level, 0)
        while checks.setdefault(key, len(checks)) in outcomes:
            key = (*key[:4], key[4] + 1)
        outcomes[checks[key]] = _CODES[category_of(result)]
        if result.status != "passed" or result.waiver or result.message:
            details[checks[key]] = [texts[text] for text in _details(result)]
    return {
        "cell": cell_of(run)._asdict(),
        "status": grid_status_of(run)._asdict(),
        "started": printable(run.started),
        "seconds": run.seconds,
        "problem": texts[run.problem.message if run.problem else ""],
        "facts": list(facts_of(run.environment).items()),
        "requirements": [
            (printable(r.id), texts[r.statement], texts[r.source]) for r in run.requirements
        ],
        "waivers": [(printable(w.id), w.origin, texts[w.reason]) for w in run.waivers],
        "outcomes": "".join(outcomes.get(check, _ABSENT) for check in range(len(checks))),
        "details": details,
    }


def _details(result: Result) -> tuple[str, ...]:
    """In the order of `DETAILS` in data.js."""
    return (
        status_text(result),
        result.message,
        result.waiver or "",
        result.reproduce,
        triage_text(result),
        result.triage.message if result.triage else "",
        result.stack,
        result.output,
    )
