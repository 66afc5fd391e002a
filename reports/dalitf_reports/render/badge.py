"""An SVG badge: the verdict of one run, or how many of several runs are conformant."""

from collections.abc import Sequence

from dalitf_reports.model.fault_states import wrong_data_faults
from dalitf_reports.model.grid import grid_status_of
from dalitf_reports.model.results import NAME_LIMIT, Run
from dalitf_reports.model.verdict import CERTIFYING
from dalitf_reports.render.templating import TEMPLATES
from dalitf_reports.render.verdicts import conformant_count
from dalitf_reports.text import first_line, pluralize

_COLOURS = {"good": "#1a7f37", "fair": "#8a6100", "bad": "#c0262d", "open": "#59636e"}


def render_badge(runs: Sequence[Run]) -> str:
    if len(runs) == 1:
        status = grid_status_of(runs[0])
        label, words, tone = f"DALI-TF {runs[0].tier}", status.words, str(status.tone)
    else:
        label, words = "DALI-TF", conformant_count(runs)
        is_clean = all(grid_status_of(run).tone == "good" for run in runs)
        is_any_certified = any(run.verdict in CERTIFYING for run in runs)
        tone = "good" if is_clean else "fair" if is_any_certified else "bad"
    builds = {run.environment.plugin.label for run in runs}
    if len(builds) == 1 and (build := builds.pop()):
        label = f"{first_line(build, NAME_LIMIT)}, {label}"
    if wrong := wrong_data_faults(run for run in runs if grid_status_of(run).tone == "fair"):
        words += f"; {pluralize(len(wrong), 'wrong-data fault')}"
    return TEMPLATES.get_template("badge.svg").render(
        label=label,
        words=words,
        colour=_COLOURS.get(tone, _COLOURS["bad"]),
        left=_width(label),
        right=_width(words),
    )


def _width(text: str) -> int:
    """An estimate; `textLength` makes the text fit it in any font."""
    widths = (4 if letter in " fijlrtI-" else 10 if letter in "mw" else 7 for letter in text)
    return sum(widths) + 12
