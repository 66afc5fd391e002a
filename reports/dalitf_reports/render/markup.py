"""Builds Markdown elements, and escapes the text in them."""

import html
import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from dalitf_reports.text import printable

# GitHub silently drops a step summary above 1 MiB. Half leaves room for a report and a diff.
SUMMARY_LIMIT = 500_000
_SPECIAL = re.compile(r"[\\`*\[\]|~#@$]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")
_LIST_MARK = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)](?= |$))")
_CODE = re.compile(r"`(\w[\w .=()]*)`", re.ASCII)


def inline(text: str) -> str:
    """One line that is safe in a heading, a list item or a table's cell."""
    line = html.escape(" ".join(printable(text).split()), quote=False)
    return _LIST_MARK.sub(r"\1\\\2", _SPECIAL.sub(r"\\\g<0>", line))


def prose(text: str) -> str:
    """As `inline`, but a simple name in backticks is shown as code."""
    parts = _CODE.split(" ".join(text.split()))
    spaced = (" " * p.startswith(" ") + inline(p) + " " * (p[1:].endswith(" ")) for p in parts[::2])
    codes = [f"`{code}`" for code in parts[1::2]]
    return "".join(map("".join, zip_longest(spaced, codes, fillvalue="")))


def preformatted(text: str) -> str:
    return f"<pre>{html.escape(printable(text), quote=False).replace('|', '&#124;')}</pre>"


def command(text: str) -> str:
    """A fenced block, so that the command can also be copied from the raw file."""
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}sh\n{printable(text)}\n{fence}"


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are Markdown already."""
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


def fit_step_summary(blocks: Iterable[str], rest: str) -> str:
    """Joins the blocks that fit in a step summary. If some do not fit, it ends with `rest`."""
    kept, room = [], SUMMARY_LIMIT - len(rest) - 3
    for block in blocks:
        room -= len(block.encode()) + 2
        if room < 0:
            kept.append(rest)
            break
        kept.append(block)
    return "\n\n".join(kept) + "\n"
