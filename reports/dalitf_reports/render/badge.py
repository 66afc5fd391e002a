"""An SVG badge: the verdict of one run, or how many of several runs are conformant."""

from collections.abc import Sequence

from dalitf_reports.model.grid import grid_status_of
from dalitf_reports.model.results import Run
from dalitf_reports.model.verdict import CERTIFYING
from dalitf_reports.render.templating import TEMPLATES

_COLOURS = {"good": "#1a7f37", "fair": "#8a6100", "bad": "#c0262d", "open": "#59636e"}


def render_badge(runs: Sequence[Run]) -> str:
    certified = sum(run.verdict in CERTIFYING for run in runs)
    if len(runs) == 1:
        status = grid_status_of(runs[0])
        label, words, tone = f"DALI-TF {runs[0].tier}", status.words, str(status.tone)
    else:
        label, words = "DALI-TF", f"{certified} of {len(runs)} conformant"
        tone = "good" if certified == len(runs) else "fair" if certified else "bad"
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
