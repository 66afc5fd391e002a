"""JUnit XML, within the limits of GitLab and Jenkins."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from dalitf_reports.model.categories import CATEGORY_LABELS, category_of, status_text, triage_text
from dalitf_reports.model.cells import labels
from dalitf_reports.model.fault_states import fault_states
from dalitf_reports.model.known_faults import HARM_LABELS, KnownFault
from dalitf_reports.model.results import Result, Run
from dalitf_reports.render.faults import fault_lines, fault_name
from dalitf_reports.render.verdicts import left_out_lines
from dalitf_reports.text import first_line, printable, truncate_middle

# GitLab reads no file above 30 MB, so long texts are shortened until the file fits.
JUNIT_LIMIT = 29_000_000
_TEXT_LIMITS = (20_000, 2_000, 200)
_COUNTERS = {"testcase": "tests", "failure": "failures", "error": "errors", "skipped": "skipped"}


class _Part(NamedTuple):
    """One run's test suites as XML, so that only one run's tree is in memory at a time."""

    xml: bytes
    totals: Counter[str]


def render_junit(runs: Sequence[Run]) -> bytes:
    """One file for all the runs, with a test suite for each area of each."""
    return _file(list(_parts(runs, JUNIT_LIMIT // max(1, len(runs)))))


def render_junit_files(runs: Sequence[Run]) -> list[bytes]:
    """As many files as keep each one within GitLab's limit."""
    files: list[list[_Part]] = []
    room = 0
    for part in _parts(runs, JUNIT_LIMIT):
        if not files or len(part.xml) > room:
            files.append([])
            room = JUNIT_LIMIT
        files[-1].append(part)
        room -= len(part.xml)
    return [_file(parts) for parts in files]


def _file(parts: Sequence[_Part]) -> bytes:
    totals = _attributes(sum((part.totals for part in parts), Counter[str]()))
    listed = " ".join(f'{name}="{value}"' for name, value in totals.items())
    head = f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="dalitf" {listed}>\n'
    return b"".join([head.encode(), *(part.xml for part in parts), b"</testsuites>\n"])


def _parts(runs: Sequence[Run], room: int) -> Iterator[_Part]:
    for label, run in zip(labels(runs), runs, strict=True):
        for limit in _TEXT_LIMITS:
            suites = list(_suites(label, run, limit))
            xml = "".join(tostring(suite, encoding="unicode") + "\n" for suite in suites).encode()
            if len(xml) <= room:
                break
        yield _Part(xml, _totals([case for suite in suites for case in suite.iter("testcase")]))


def _suites(label: str, run: Run, limit: int) -> Iterator[Element]:
    statements = {requirement.id: requirement.statement for requirement in run.requirements}
    faults = {fault.id: fault for fault, _, _ in fault_states(run)}
    properties = {
        "verdict": run.verdict,
        "known faults": "\n".join(fault_lines(run)),
        "left out": "\n".join(left_out_lines(run)),
    }
    areas: dict[str, list[Element]] = defaultdict(list)
    if run.problem or run.verdict == "incomplete":
        areas["run"].append(_unfinished(run, limit))
    seen: Counter[str] = Counter()
    for result in run.results:
        # GitLab keeps only the first of two equal names.
        name = printable(result.id)
        seen[name] += 1
        case = Element("testcase", name=name if seen[name] == 1 else f"{name} ({seen[name]})")
        case.set("time", f"{result.seconds:.3f}")
        statement = statements.get(result.requirement, "")
        _add_outcome(case, result, statement, faults.get(result.waiver or ""), limit)
        areas[result.area].append(case)
    for area, cases in areas.items():
        # Jenkins shows the text before the last dot as the package, and the rest as the class.
        classname = f"{label}.{first_line(area).replace('.', '_')}"
        suite = Element("testsuite", {"name": classname} | _attributes(_totals(cases)))
        listed = SubElement(suite, "properties")
        for name, value in properties.items():
            if value:
                SubElement(listed, "property", name=name, value=value)
        properties = {"verdict": run.verdict}  # Only the first suite has the long ones.
        for case in cases:
            case.set("classname", classname)
        suite.extend(cases)
        indent(suite, " ")
        yield suite


def _unfinished(run: Run, limit: int) -> Element:
    """An error for a run that stopped early, even if none of its results is a failure."""
    kind, message = "incomplete", "not every check that applies has run"
    if run.problem:
        kind, message = run.problem.kind, run.problem.message
    case = Element("testcase", name="the run is complete", time="0")
    error = SubElement(case, "error", type=kind, message=first_line(message))
    error.text = printable(truncate_middle(message, limit))
    return case


def _add_outcome(
    case: Element, result: Result, statement: str, fault: KnownFault | None, limit: int
) -> None:
    category = category_of(result)
    if category == "passed":
        return
    if category == "mended":
        note = f"This check passed without its waiver, {result.waiver}."
        SubElement(case, "system-out").text = printable(note)
        return
    if category == "not_applicable":
        SubElement(case, "skipped", message=f"not applicable: {first_line(result.message)}")
        return
    if category in ("waived", "noted"):
        why = f"{HARM_LABELS[fault.harm]}: {fault_name(fault)}" if fault else result.message
        element = SubElement(
            case, "skipped", message=f"{CATEGORY_LABELS[category]}: {first_line(why)}"
        )
    else:
        tag = "error" if category == "not_run" else "failure"
        summary = first_line(f"{result.requirement} {status_text(result)}: {result.message}")
        element = SubElement(case, tag, type=result.status, message=summary)
    paragraphs = (
        f"{result.requirement} ({result.level}): {statement}",
        f"{status_text(result)}: {truncate_middle(result.message, limit)}",
        triage_text(result),
        truncate_middle(f"{fault.description}\n{fault.workaround}", limit) if fault else "",
        result.reproduce and f"Reproduce: {result.reproduce}",
        truncate_middle(result.stack, limit),
        result.script if len(result.script) <= limit else "Its script is in the HTML report.",
    )
    element.text = printable("\n\n".join(filter(None, paragraphs)))
    if result.output:
        SubElement(case, "system-out").text = printable(truncate_middle(result.output, limit))


def _totals(cases: Sequence[Element]) -> Counter[str]:
    totals = Counter(child.tag for case in cases for child in case)
    totals["testcase"] = len(cases)
    totals["milliseconds"] = round(1000 * sum(float(case.attrib["time"]) for case in cases))
    return totals


def _attributes(totals: Counter[str]) -> dict[str, str]:
    counts = {attribute: str(totals[tag]) for tag, attribute in _COUNTERS.items()}
    return counts | {"time": f"{totals['milliseconds'] / 1000:.3f}"}
