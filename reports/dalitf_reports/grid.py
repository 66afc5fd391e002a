"""The version grid: one table for each subject and tier, of DALI against TensorFlow."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from dalitf_reports.catalogue import TIERS, Tier
from dalitf_reports.cells import cell_of, version_order
from dalitf_reports.model import Run
from dalitf_reports.outcomes import tally
from dalitf_reports.verdict import MEANINGS


class Standing(NamedTuple):
    """How a cell is shown. Each has a sign and words of its own, so colour is never needed."""

    sign: str
    short: str
    words: str
    tone: Literal["good", "fair", "bad", "open", "void"]
    meaning: str


STANDINGS = {
    "conformant": Standing("✓", "pass", "conformant", "good", MEANINGS["conformant"]),
    "conformant_with_waivers": Standing(
        "✓*", "pass", "conformant with waivers", "good", MEANINGS["conformant_with_waivers"]
    ),
    "accepted_with_local_waivers": Standing(
        "~", "local", "accepted with local waivers", "fair", MEANINGS["accepted_with_local_waivers"]
    ),
    "partial": Standing("◐", "partial", "partial", "fair", MEANINGS["partial"]),
    "incomplete": Standing("?", "incomplete", "incomplete", "open", MEANINGS["incomplete"]),
    "not_conformant": Standing(
        "✗", "fail", "not conformant", "bad", "a MUST did not pass and has no waiver"
    ),
    "load": Standing("✗", "no load", "does not load", "bad", "not conformant: the import fails"),
    "build": Standing(
        "⊘", "no build", "does not build", "void", "not conformant: the plugin does not compile"
    ),
    "install": Standing(
        "⊖", "no install", "cannot be installed", "void", "the packages do not install together"
    ),
    "network": Standing(
        "↯", "network", "network failure", "open", "a download failed: nothing is known of the cell"
    ),
}


class Grid(NamedTuple):
    """`cells` maps (DALI, TensorFlow) to positions in the list of runs."""

    subject: str
    tier: Tier
    dalis: list[str]
    tensorflows: list[str]
    cells: dict[tuple[str, str], list[int]]


def standing_of(run: Run) -> Standing:
    kind = run.problem.kind if run.problem else ""
    return STANDINGS.get(kind, STANDINGS[run.verdict])


def legend(runs: Sequence[Run]) -> list[Standing]:
    shown = set(map(standing_of, runs))
    return [standing for standing in STANDINGS.values() if standing in shown]


def key_figure(run: Run) -> str:
    """The one count that says most about a run."""
    counts = tally(run.results)
    if standing_of(run) != STANDINGS[run.verdict]:
        return ""
    for outcome in ("failed", "not_run", "waived"):
        if counts[outcome]:
            return f"{counts[outcome]:,} {outcome.replace('_', ' ')}"
    return f"{counts['passed'] + counts['mended']:,} passed"


def grids(runs: Sequence[Run]) -> list[Grid]:
    """The stock plugin and the newest DALI come first. The grids of a tier share their columns."""
    tables: dict[tuple[str, Tier], dict[tuple[str, str], list[int]]] = defaultdict(dict)
    for position, cell in enumerate(map(cell_of, runs)):
        table = tables[cell.subject, cell.tier]
        table.setdefault((cell.dali, cell.tensorflow), []).append(position)
    columns: dict[Tier, set[str]] = defaultdict(set)
    for (_, tier), cells in tables.items():
        columns[tier] |= {tensorflow for _, tensorflow in cells}
    found = [
        Grid(
            subject,
            tier,
            sorted({dali for dali, _ in cells}, key=version_order, reverse=True),
            sorted(columns[tier], key=version_order),
            cells,
        )
        for (subject, tier), cells in tables.items()
    ]
    return sorted(found, key=lambda g: (TIERS.index(g.tier), g.subject != "nvidia", g.subject))


def in_grid_order(runs: Sequence[Run]) -> list[Run]:
    return [
        runs[position]
        for grid in grids(runs)
        for dali in grid.dalis
        for tensorflow in grid.tensorflows
        for position in grid.cells.get((dali, tensorflow), ())
    ]
