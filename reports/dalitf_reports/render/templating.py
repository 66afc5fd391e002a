"""The templates of the page and the badge. They escape every value."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from dalitf_reports.text import printable


def _finalized(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


TEMPLATES = Environment(
    loader=PackageLoader("dalitf_reports.render"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_finalized,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
