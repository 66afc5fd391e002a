"""A verification in words."""

from collections.abc import Iterator

from dalitf_reports.facts import facts_of
from dalitf_reports.outcomes import OUTCOME_LABELS, OUTCOMES, tally
from dalitf_reports.text import counted, headline
from dalitf_reports.verify import Examined, Verification

_FACTS = ("Plugin", "SHA-256", "TensorFlow", "DALI", "GPUs", "Loader", "Suite")
_STATEMENT_LINES = 12


def render_verification(verification: Verification) -> str:
    said = verification.statement.splitlines()
    lines = ["The vendor's words, which nothing here confirms:"]
    lines += [f"  > {headline(line)}".rstrip() for line in said[:_STATEMENT_LINES]]
    if len(said) > _STATEMENT_LINES:
        lines.append(f"  and {counted(len(said) - _STATEMENT_LINES, 'more line')}")
    for examined in verification.runs:
        lines += ["", *_run(examined, verification)]
    tested = {examined.digest for examined in verification.runs}
    remarks = [
        f"Not covered by any run: {headline(name)}"
        for name, digest in verification.libraries
        if digest not in tested
    ]
    remarks += [f"Refused: {finding}" for finding in verification.findings]
    if verification.accepted:
        remarks.append("ACCEPTED: whole and consistent. Only a signature shows who vouches for it.")
    else:
        remarks.append("REFUSED: this bundle is no certificate.")
    return "\n".join([*lines, "", *remarks]) + "\n"


def _run(examined: Examined, verification: Verification) -> Iterator[str]:
    run, (verdict, findings) = examined.run, examined.audit
    sound = not findings and not verification.findings
    yield f"{examined.folder}: {verdict if sound else 'refused'}, tier {run.tier}"
    facts, counts = facts_of(run.environment), tally(run.results)
    yield from (f"  {label}: {headline(facts[label])}" for label in _FACTS if label in facts)
    totals = (f"{counts[o]:,} {OUTCOME_LABELS[o]}" for o in OUTCOMES if counts[o])
    yield f"  Checks: {', '.join(totals) or 'none'}"
    if not examined.has_journal:
        yield "  Journal: none, so the results were not compared with one"
    if verification.libraries:
        same = [name for name, digest in verification.libraries if digest == examined.digest]
        yield f"  Given library: {headline(same[0]) if same else 'NOT what this run tested'}"
    yield from (f"  Refused: {finding}" for finding in findings)
