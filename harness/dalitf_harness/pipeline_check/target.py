"""Reads the command line's target: a file, a pipeline in it, and its arguments."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dalitf_reports.errors import InputError
from dalitf_reports.storage.files import MIB, read_bytes

_FILE_LIMIT = 4 * MIB


@dataclass(frozen=True)
class PipelineTarget:
    path: Path
    source: bytes
    name: str
    arguments: dict[str, Any]


def read_target(text: str, assignments: Iterable[str]) -> PipelineTarget:
    file, colon, name = text.rpartition(":")
    name = name.strip()
    if not (colon and file and all(part.isidentifier() for part in name.split("."))):
        raise InputError(f"{text!r} is not FILE:PIPELINE, as in train.py:my_pipeline")
    path = Path(file).expanduser()
    source = read_bytes(path, limit=_FILE_LIMIT)
    try:
        ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        reason = "save it as UTF-8" if b"\0" in source else error
        raise InputError(f"{path}: is not Python: {reason}") from None
    return PipelineTarget(path, source, name, _arguments(assignments))


def declarations_without(target: PipelineTarget, keyword: str) -> list[int]:
    """The lines of the file that declare a dataset and certainly omit that argument."""
    return [
        node.lineno
        for node in ast.walk(ast.parse(target.source))
        if isinstance(node, ast.Call)
        and getattr(node.func, "attr", getattr(node.func, "id", "")).startswith("DALIDataset")
        and len(node.args) <= 1
        and not {keyword, None} & {given.arg for given in node.keywords}
    ]


def _arguments(assignments: Iterable[str]) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not (equals and name.isidentifier()):
            raise InputError(f"--arg {assignment!r} is not NAME=VALUE")
        if name in arguments:
            raise InputError(f"--arg {name} is given twice")
        try:
            arguments[name] = ast.literal_eval(text)
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            arguments[name] = text
    return arguments
