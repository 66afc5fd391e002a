"""Makes a subject's or a user's text safe to show."""

import re

# Control characters, surrogates, what XML forbids, and the marks that reverse the text around them.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_GAP_LENGTH = 40


def printable(text: str) -> str:
    """The text with each unprintable character spelled out, as in `\\x1b`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found.group())[1:-1], text.replace("\r\n", "\n"))


def truncate_middle(text: str, limit: int) -> str:
    """About `limit` characters: the start and the end, which is where causes are found."""
    if len(text) <= limit + _GAP_LENGTH:
        return text
    half = limit // 2
    gap = f"\n[{len(text) - 2 * half:,} characters left out]\n"
    return text[:half] + gap + text[len(text) - half :]


def first_line(text: str, limit: int = 200) -> str:
    """The first line, printable and of at most `limit` characters."""
    line = printable(text.strip()[: limit + 1].partition("\n")[0].rstrip())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def pluralize(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def join_truncated(names: list[str], limit: int = 5) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(first_line(name) for name in names[:limit]) + more
