"""The report as Markdown. The most urgent parts are first, because a long summary is cut."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from dalitf_reports.model.benchmark import Benchmark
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
from dalitf_reports.model.grid import grid_status_of, grids, key_figure, legend
from dalitf_reports.model.results import Result, Run
from dalitf_reports.render.markup import command, fit_step_summary, inline, preformatted, table
from dalitf_reports.render.plots import plots_of, title_of
from dalitf_reports.text import first_line, join_truncated, pluralize, truncate_middle

_TEXT_LIMIT = 1_500
_MAX_FAILURES = 150


def render_markdown(runs: Sequence[Run], benchmarks: Sequence[Benchmark] = ()) -> str:
    return fit_step_summary(
        _blocks(runs, benchmarks), "The rest does not fit here: see the HTML report."
    )


def markdown_grid(runs: Sequence[Run]) -> str:
    """The version grid with its legend, as for a README."""
    blocks = []
    for grid in grids(runs):
        rows = [
            [f"**{dali}**"]
            + [
                "<br>".join(_cell(runs[position]) for position in grid.cells.get((dali, tf), ()))
                for tf in grid.tensorflows
            ]
            for dali in grid.dalis
        ]
        blocks.append(f"**{inline(grid.subject)}**, tier {grid.tier}")
        blocks.append(table(["DALI \\ TensorFlow", *grid.tensorflows], rows))
    keys = (f"- {inline(s.sign)} **{s.words}**: {s.meaning}" for s in legend(runs))
    return "\n\n".join([*blocks, "\n".join(keys)])


def _cell(run: Run) -> str:
    status = grid_status_of(run)
    return f"{inline(status.sign)} {status.short}".replace(" ", "\N{NO-BREAK SPACE}")


def _blocks(runs: Sequence[Run], benchmarks: Sequence[Benchmark]) -> Iterator[str]:
    yield "# DALI TensorFlow plugin conformance"
    if runs:
        yield markdown_grid(runs)
    named = list(zip(labels(runs), runs, strict=True))
    if len(runs) == 1:
        yield _counts("Area", _by_area(runs[0]))
    elif runs:
        yield _counts("Run", {label: run.results for label, run in named if run.results})
    for benchmark in benchmarks:
        yield from _benchmark(benchmark)
    failing = [(label, run) for label, run in named if run.problem or _failures(run)]
    for label, run in failing:
        yield from _failure_section(label, run, max(3, _MAX_FAILURES // len(failing)))
    yield from _waivers(runs)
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
    if run.problem:
        yield preformatted(truncate_middle(run.problem.message, _TEXT_LIMIT))
    statements = {requirement.id: requirement.statement for requirement in run.requirements}
    failures = _failures(run)
    for result in failures[:limit]:
        requirement = (
            f"{result.requirement} ({result.level}): {statements.get(result.requirement, '')}"
        )
        paragraphs = (
            f"### {inline(first_line(result.id))}: {inline(status_text(result))}",
            inline(truncate_middle(requirement, _TEXT_LIMIT)),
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


def _waivers(runs: Sequence[Run]) -> Iterator[str]:
    uses: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    for run in runs:
        waivers = {waiver.id: waiver for waiver in run.waivers}
        for result in run.results:
            if waiver := waivers.get(result.waiver or ""):
                uses[waiver.id, waiver.origin, waiver.reason][category_of(result)] += 1
    if uses:
        yield "## Waivers"
        rows = (
            [
                inline(name),
                origin,
                str(n["waived"]),
                str(n["mended"]),
                inline(truncate_middle(why, 600)),
            ]
            for (name, origin, why), n in uses.items()
        )
        yield table(["Waiver", "Origin", "Results excused", "Fixed", "Reason"], rows)


def _benchmark(benchmark: Benchmark) -> Iterator[str]:
    yield f"## Benchmark: {inline(title_of(benchmark))}"
    rows = (
        [inline(plot.name), inline(bar.name), bar.role, bar.median, bar.spread, bar.ratio]
        for plot in plots_of(benchmark)
        for bar in plot.bars
    )
    yield table(["Workload", "Candidate", "Role", "Median per batch", "Rounds", "Relative"], rows)
