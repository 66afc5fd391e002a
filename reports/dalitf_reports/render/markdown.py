"""The report as Markdown. The most urgent parts are first, because a long summary is cut."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from dalitf_reports.model.benchmark import Benchmark
from dalitf_reports.model.catalogue import Requirement
from dalitf_reports.model.categories import (
    CATEGORIES,
    CATEGORY_LABELS,
    category_of,
    count_by_category,
    status_text,
    triage_text,
)
from dalitf_reports.model.cells import labels
from dalitf_reports.model.facts import facts_of
from dalitf_reports.model.fault_states import fault_states, has_tested, wrong_data_faults
from dalitf_reports.model.grid import Grid, grid_status_of, grids, key_figure, legend
from dalitf_reports.model.known_faults import COMPONENT_LABELS, HARM_LABELS, KnownFault, worst_first
from dalitf_reports.model.results import Result, Run
from dalitf_reports.model.verdict import CERTIFYING
from dalitf_reports.render.markup import (
    command,
    fit_step_summary,
    inline,
    preformatted,
    prose,
    table,
)
from dalitf_reports.render.plots import plots_of, title_of
from dalitf_reports.render.verdicts import left_out_lines, verdict_reason
from dalitf_reports.text import first_line, join_truncated, pluralize, truncate_middle

_TEXT_LIMIT = 1_500
_MAX_FAILURES = 150
_MAX_FAULTS = 100
_MAX_SINGLE_GRIDS = 2  # More grids of one cell each are joined in one list.


def render_markdown(runs: Sequence[Run], benchmarks: Sequence[Benchmark] = ()) -> str:
    return fit_step_summary(
        _blocks(runs, benchmarks), "The rest does not fit here: see the HTML report."
    )


def markdown_grid(runs: Sequence[Run]) -> str:
    """The version grid with its legend, as for a README."""

    def entry(grid: Grid, dali: str, tensorflow: str) -> str:
        positions = grid.cells.get((dali, tensorflow), ())
        return "<br/>".join(_cell(runs[position]) for position in positions)

    blocks, every = [], grids(runs)
    single = [grid for grid in every if len(grid.cells) == 1]
    listed = single if len(single) > _MAX_SINGLE_GRIDS else []
    for grid in every:
        if grid not in listed:
            rows = [
                [f"**{dali}**", *(entry(grid, dali, tf) for tf in grid.tensorflows)]
                for dali in grid.dalis
            ]
            blocks.append(f"**{inline(grid.subject)}**, tier {grid.tier}")
            blocks.append(table(["DALI \\ TensorFlow", *grid.tensorflows], rows))
    if listed:
        rows = [
            [inline(grid.subject), grid.tier, tf, dali, entry(grid, dali, tf)]
            for grid in listed
            for dali, tf in grid.cells
        ]
        blocks.append(table(["Subject", "Tier", "TensorFlow", "DALI", "Result"], rows))
    keys = (f"- {inline(s.sign)} **{s.words}**: {s.meaning}" for s in legend(runs))
    blocks.append("\n".join(keys))
    if wrong := wrong_data_faults(run for run in runs if grid_status_of(run).tone == "fair"):
        blocks.append(
            "Builds that pass with waivers have these known faults, which give **wrong data**:"
        )
        blocks.append("\n".join(f"- {prose(first_line(fault.title))}" for fault in wrong))
    return "\n\n".join(blocks)


def _cell(run: Run) -> str:
    status = grid_status_of(run)
    lines = [f"{inline(status.sign)} {status.short}"]
    if run.verdict in CERTIFYING and status.tone != "good":
        lines.append(key_figure(run).partition(", ")[0])
    return "<br/>".join(lines).replace(" ", "\N{NO-BREAK SPACE}")


def _blocks(runs: Sequence[Run], benchmarks: Sequence[Benchmark]) -> Iterator[str]:
    yield "# DALI TensorFlow plugin conformance"
    if runs:
        yield markdown_grid(runs)
    named = list(zip(labels(runs), runs, strict=True))
    for label, run in named:
        yield from (f"{inline(label)}: {inline(line)}" for line in left_out_lines(run))
    yield from _known_faults(runs)
    if len(runs) == 1:
        yield _counts("Area", _by_area(runs[0]))
    elif runs:
        yield _counts("Run", {label: run.results for label, run in named if run.results})
    for benchmark in benchmarks:
        yield from _benchmark(benchmark)
    failing = [(label, run) for label, run in named if run.problem or _failures(run)]
    for label, run in failing:
        yield from _failure_section(label, run, max(3, _MAX_FAILURES // len(failing)))
    if len(runs) == 1:
        facts = facts_of(runs[0].environment).items()
        yield "## Environment"
        yield table(
            ["Fact", "Value"], ([k, inline(truncate_middle(v, _TEXT_LIMIT))] for k, v in facts)
        )


def _by_area(run: Run) -> dict[str, Sequence[Result]]:
    areas = defaultdict(list)
    for result in run.results:
        areas[result.area].append(result)
    return dict(areas)


def _counts(heading: str, groups: dict[str, Sequence[Result]]) -> str:
    tallies = {name: count_by_category(results) for name, results in groups.items()}
    shown = [category for category in CATEGORIES if any(t[category] for t in tallies.values())]
    rows = (
        [inline(first_line(name)), *(f"{counts[o]:,}" if counts[o] else "" for o in shown)]
        for name, counts in tallies.items()
    )
    return (
        table([heading, *(CATEGORY_LABELS[category] for category in shown)], rows) if shown else ""
    )


def _failures(run: Run) -> list[Result]:
    """MUST before SHOULD, and one check of each requirement before a second of any."""
    seen: Counter[str] = Counter()
    ranked = []
    for result in run.results:
        if category_of(result) in ("failed", "warning"):
            seen[result.requirement] += 1
            ranked.append(((result.level, seen[result.requirement]), result))
    return [result for _, result in sorted(ranked, key=lambda pair: pair[0])]


def _failure_section(label: str, run: Run, limit: int) -> Iterator[str]:
    figure = key_figure(run)
    yield f"## {inline(label)}: {grid_status_of(run).words}" + (f", {figure}" if figure else "")
    if run.verdict not in CERTIFYING:
        yield f"Reason: {inline(verdict_reason(run))}."
    if run.problem:
        yield preformatted(truncate_middle(run.problem.message, _TEXT_LIMIT))
    requirements = {requirement.id: requirement for requirement in run.requirements}
    failures = _failures(run)
    for result in failures[:limit]:
        paragraphs = (
            f"### {inline(first_line(result.id))}: {inline(status_text(result))}",
            _requirement_text(result, requirements.get(result.requirement)),
            preformatted(truncate_middle(result.message, _TEXT_LIMIT)),
            triage_text(result),
            result.reproduce and command(truncate_middle(result.reproduce, _TEXT_LIMIT)),
        )
        yield "\n\n".join(filter(None, paragraphs))
    if rest := failures[limit:]:
        names = inline(
            join_truncated(list(dict.fromkeys(result.requirement for result in rest)), 20)
        )
        yield f"The HTML report has {pluralize(len(rest), 'more failure')}, of {names}."


def _requirement_text(result: Result, requirement: Requirement | None) -> str:
    statement, links = (requirement.statement, requirement.links) if requirement else ("", ())
    text = f"{result.requirement} ({result.level}): {statement}"
    sources = (f" [Source]({quote(url, ':/#?=%')})" for url in links if url.startswith("https://"))
    return inline(truncate_middle(text, _TEXT_LIMIT)) + "".join(sources)


def _known_faults(runs: Sequence[Run]) -> Iterator[str]:
    described: dict[tuple[str, str], KnownFault] = {}
    counts: Counter[tuple[str, str]] = Counter()
    fixed: Counter[str] = Counter()
    for run in filter(has_tested, runs):
        for fault, state, _ in fault_states(run):
            if state == "present":
                described.setdefault((fault.id, fault.description), fault)
                counts[fault.id, fault.description] += 1
            elif state == "fixed":
                fixed[fault.id] += 1
    faults = worst_first(described.values())
    for heading, in_plugin in (("Known faults", True), ("Traps of TensorFlow and DALI", False)):
        rows = [
            [
                HARM_LABELS[fault.harm],
                *_fault_cells(fault),
                str(counts[fault.id, fault.description]),
            ]
            for fault in faults
            if (fault.component == "plugin") == in_plugin
        ]
        if rows:
            yield f"## {heading}"
            head = ["Harm", "Fault", "Workaround", "Runs"][: 3 if len(runs) == 1 else 4]
            yield table(head, (row[: len(head)] for row in rows[:_MAX_FAULTS]))
        if rest := rows[_MAX_FAULTS:]:
            yield f"The HTML report has {len(rest):,} more."
    if fixed and len(runs) == 1:
        yield f"Fixed in this build: {inline(join_truncated(list(fixed), 50))}."


def _fault_cells(fault: KnownFault) -> list[str]:
    text = fault.description if fault.harm == "unclassified" else fault.title
    owner = "" if fault.component == "plugin" else f", in {COMPONENT_LABELS[fault.component]}"
    name = f"{prose(truncate_middle(text, 600))} ({inline(first_line(fault.id))}{owner})"
    return [name, prose(truncate_middle(fault.workaround, 600))]


def _benchmark(benchmark: Benchmark) -> Iterator[str]:
    yield f"## Benchmark: {inline(title_of(benchmark))}"
    plots = plots_of(benchmark)
    rows = (
        [inline(plot.name), inline(bar.name), bar.role, bar.median, bar.spread, bar.ratio]
        for plot in plots
        for bar in plot.bars
    )
    yield table(["Workload", "Candidate", "Role", "Median per batch", "Rounds", "Relative"], rows)
    yield from (f"{inline(plot.name)}: {inline(plot.note)}" for plot in plots if plot.note)
