"""Turns a Jupyter notebook into Python source. Shell commands and most magics are left out."""

import ast
import re
from dataclasses import dataclass
from pathlib import Path

import msgspec

from dalitf_reports.errors import InputError
from dalitf_reports.storage.files import MIB, read_text

_FILE_LIMIT = 256 * MIB  # A notebook also stores the images that it showed.
_PYTHON_CELL_MAGICS = ("time", "capture", "prun")
_MAGIC = re.compile(r"(\s*)(?:[\w, ]+=\s*)?([%!?].*|[\w.]+\?+|(?:pip|conda|ls|cd|pwd)\b.*)")
_TRANSLATIONS = {
    r"%(?:set_)?env +(\w+)[ =]+(.*)": "__import__('os').environ[{0!r}] = {1!r}",
    r"%?cd +['\"]?([^'\"]+)['\"]?": "__import__('os').chdir({0!r})",
    r"%run +(\S+\.py)": "globals().update(__import__('runpy').run_path({0!r}))",
    r"%time +(.*)": "{0}",
}


class _Cell(msgspec.Struct):
    cell_type: str
    source: str | list[str]


class _Notebook(msgspec.Struct):
    cells: list[_Cell]


@dataclass(frozen=True)
class NotebookSource:
    """`places` has the cell and the line in it for each line of `text`, counted from 1."""

    text: str
    places: tuple[tuple[int, int], ...]
    omitted_lines: tuple[int, ...]


def read_notebook(path: Path) -> NotebookSource:
    try:
        cells = msgspec.json.decode(read_text(path, limit=_FILE_LIMIT), type=_Notebook).cells
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: is not a Jupyter notebook of format 4: {error}") from None
    lines: list[str] = []
    places = []
    omitted = []
    for number, cell in enumerate(cells, 1):
        if cell.cell_type == "code":
            code, left_out = _as_python(re.split(r"\r\n?|\n", "".join(cell.source)))
            omitted += [len(lines) + 1 + index for index in left_out]
            places += [(number, index + 1) for index in range(len(code))]
            lines += code
    return NotebookSource("\n".join(lines) + "\n", tuple(places), tuple(omitted))


def _as_python(lines: list[str]) -> tuple[list[str], list[int]]:
    """The cell's lines as Python, and the indices of the commands that were left out."""
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    if magic := re.match(r"\s*%%(\w+)", lines[first]):
        if magic[1] not in _PYTHON_CELL_MAGICS:
            return [""] * len(lines), [first]
        lines[first] = ""
    margin = re.match(r"\s*", lines[first]).group()  # type: ignore[union-attr]
    lines = [line.removeprefix(margin) for line in lines]
    omitted = []
    # Only a line that the parser rejects is a magic: a string or a formula may look like one.
    while (index := _rejected_line(lines)) is not None:
        if not (magic := _MAGIC.fullmatch(lines[index].rstrip())):
            return [""] * len(lines), [index]
        last = index
        while lines[last].endswith("\\") and last + 1 < len(lines):
            last += 1
        code = _translated(magic[2])
        lines[index : last + 1] = [magic[1] + (code or "pass")] + [""] * (last - index)
        if not code and not magic[2].startswith(("%matplotlib", "%load_ext", "%autoreload")):
            omitted.append(index)
    return lines, omitted


def _rejected_line(lines: list[str]) -> int | None:
    try:
        ast.parse("\n".join(lines))
    except SyntaxError as error:
        return min(error.lineno or 1, len(lines)) - 1
    except (ValueError, RecursionError, MemoryError):
        pass  # The whole source is parsed again, which reports it.
    return None


def _translated(magic: str) -> str:
    for pattern, template in _TRANSLATIONS.items():
        if found := re.fullmatch(pattern, magic):
            return template.format(*found.groups())
    return ""
