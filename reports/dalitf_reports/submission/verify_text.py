"""A verification in words."""

from collections.abc import Iterator

from dalitf_reports.model.categories import CATEGORIES, CATEGORY_LABELS, count_by_category
from dalitf_reports.model.facts import facts_of
from dalitf_reports.submission.verify import Verification, VerifiedRun
from dalitf_reports.text import first_line, pluralize

_FACTS = ("Plugin", "SHA-256", "TensorFlow", "DALI", "GPUs", "Loader")
_STATEMENT_LINES = 12


def render_verification(verification: Verification) -> str:
    said = verification.statement.splitlines()
    lines = ["The vendor's words, which nothing here confirms:"]
    lines += [f"  > {first_line(line)}".rstrip() for line in said[:_STATEMENT_LINES]]
    if len(said) > _STATEMENT_LINES:
        lines.append(f"  and {pluralize(len(said) - _STATEMENT_LINES, 'more line')}")
    for examined in verification.runs:
        lines += ["", *_run(examined, verification)]
    tested = {examined.digest for examined in verification.runs}
    remarks = [
        f"Not covered by any run: {first_line(name)}"
        for name, digest in verification.libraries
        if digest not in tested
    ]
    remarks += [f"Refused: {finding}" for finding in verification.findings]
    if verification.accepted:
        remarks.append("ACCEPTED: whole and consistent. Only a signature shows who vouches for it.")
    else:
        remarks.append("REFUSED: this bundle is no certificate.")
    return "\n".join([*lines, "", *remarks]) + "\n"


def _run(examined: VerifiedRun, verification: Verification) -> Iterator[str]:
    run, (verdict, findings) = examined.run, examined.audit
    sound = not findings and not verification.findings
    yield f"{examined.folder}: {verdict if sound else 'refused'}, tier {run.tier}"
    facts, counts = facts_of(run.environment), count_by_category(run.results)
    yield from (f"  {label}: {first_line(facts[label])}" for label in _FACTS if label in facts)
    yield f"  Judged by: the manifest of release {first_line(run.environment.suite)}"
    totals = (f"{counts[o]:,} {CATEGORY_LABELS[o]}" for o in CATEGORIES if counts[o])
    yield f"  Checks: {', '.join(totals) or 'none'}"
    if not examined.has_journal:
        yield "  Journal: none, so the results were not compared with one"
    if verification.libraries:
        same = [name for name, digest in verification.libraries if digest == examined.digest]
        yield f"  Given library: {first_line(same[0]) if same else 'NOT what this run tested'}"
    yield from (f"  Refused: {finding}" for finding in findings)
