"""The report as one HTML file that works offline."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files

import msgspec
from markupsafe import Markup

from dalitf_reports.model.benchmark import Benchmark
from dalitf_reports.model.cells import labels, slugs
from dalitf_reports.model.fault_states import wrong_data_faults
from dalitf_reports.model.grid import grid_status_of, grids, key_figure, legend
from dalitf_reports.model.results import Run
from dalitf_reports.render.page_data import page_data
from dalitf_reports.render.plots import plots_of, title_of
from dalitf_reports.render.templating import TEMPLATES
from dalitf_reports.render.verdicts import conformant_count

_STYLES = ("page.css", "results.css")
_SCRIPTS = (
    *("data.js", "state.js", "widgets.js", "filters.js"),
    *("faults.js", "checks.js", "run.js", "findings.js", "compare.js", "router.js"),
)


def render_page(
    runs: Sequence[Run], benchmarks: Sequence[Benchmark] = (), *, has_history: bool = False
) -> str:
    style, script = _joined(_STYLES), _joined(_SCRIPTS)
    # Without a `<`, nothing in the data can end its element or open a comment.
    data = msgspec.json.encode(page_data(runs)).decode().replace("<", "\\u003c")
    return TEMPLATES.get_template("page.html").render(
        cells=[
            {
                "slug": slug,
                "label": label,
                "status": grid_status_of(run),
                "figures": key_figure(run).split(", "),
            }
            for slug, label, run in zip(slugs(runs), labels(runs), runs, strict=True)
        ],
        grids=grids(runs),
        legend=legend(runs),
        conformant=conformant_count(runs),
        wrong_data=wrong_data_faults(runs),
        suites=sorted({item.environment.suite for item in runs}),
        latest=max((run.started[:10] for run in runs), default=""),
        benchmarks=[(title_of(benchmark), plots_of(benchmark)) for benchmark in benchmarks],
        has_history=has_history,
        style=Markup(style),
        script=Markup(script),
        data=Markup(data),
        policy=f"default-src 'none'; style-src {_source(style)}; script-src {_source(script)}",
    )


def static_page_settings(style_name: str) -> dict[str, str]:
    """The `style` and `policy` of another page in the same design, which has no script."""
    style = _joined(("page.css", style_name))
    return {"style": Markup(style), "policy": f"default-src 'none'; style-src {_source(style)}"}


def _joined(names: Sequence[str]) -> str:
    folder = files("dalitf_reports.render") / "templates"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)


def _source(text: str) -> str:
    """The Content Security Policy hash that lets the browser run only this text."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
