"""Renders a verification as text."""

from collections.abc import Iterator

from dalitf_reports.model.categories import CATEGORIES, CATEGORY_LABELS, count_by_category
from dalitf_reports.model.facts import facts_of
from dalitf_reports.submission.verify import Verification, VerifiedRun
from dalitf_reports.text import first_line, pluralize

_FACTS = ("Plugin", "SHA-256", "TensorFlow", "DALI", "GPUs", "Loader")
_STATEMENT_LINES = 12


def render_verification(verification: Verification) -> str:
    said = verification.statement.splitlines()
    lines = ["The vendor's statement (not verified):"]
    lines += [f"  > {first_line(line)}".rstrip() for line in said[:_STATEMENT_LINES]]
    if len(said) > _STATEMENT_LINES:
        lines.append(f"  and {pluralize(len(said) - _STATEMENT_LINES, 'more line')}")
    for verified in verification.runs:
        lines += ["", *_run(verified, verification)]
    tested = {verified.digest for verified in verification.runs}
    remarks = [
        f"Not covered by any run: {first_line(name)}"
        for name, digest in verification.libraries
        if digest not in tested
    ]
    remarks += [f"Refused: {finding}" for finding in verification.findings]
    if verification.accepted:
        remarks.append("ACCEPTED: complete and consistent. Only a signature shows who made it.")
    else:
        remarks.append("REFUSED: this bundle is not a certificate.")
    return "\n".join([*lines, "", *remarks]) + "\n"


def _run(verified: VerifiedRun, verification: Verification) -> Iterator[str]:
    run, (verdict, findings) = verified.run, verified.audit
    sound = not findings and not verification.findings
    yield f"{verified.folder}: {verdict if sound else 'refused'}, tier {run.tier}"
    facts, counts = facts_of(run.environment), count_by_category(run.results)
    yield from (f"  {label}: {first_line(facts[label])}" for label in _FACTS if label in facts)
    yield f"  Judged by: the manifest of release {first_line(run.environment.suite)}"
    totals = (f"{counts[o]:,} {CATEGORY_LABELS[o]}" for o in CATEGORIES if counts[o])
    yield f"  Checks: {', '.join(totals) or 'none'}"
    if not verified.has_journal:
        yield "  Journal: none, so the results were not compared with one"
    if verification.libraries:
        same = [name for name, digest in verification.libraries if digest == verified.digest]
        yield f"  Given library: {first_line(same[0]) if same else 'NOT what this run tested'}"
    yield from (f"  Refused: {finding}" for finding in findings)
