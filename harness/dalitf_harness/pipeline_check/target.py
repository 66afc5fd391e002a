"""Reads the command line's target: a file, a pipeline in it, and its arguments."""

import ast
import os
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dalitf_harness.pipeline_check.notebook import NotebookSource, read_notebook
from dalitf_harness.pipeline_check.statements import root_name
from dalitf_reports.errors import InputError
from dalitf_reports.storage.files import MIB, read_bytes

EVALUATED_CODE = "<dalitf check>"  # The file name of the code that `check` itself writes.
_FILE_LIMIT = 4 * MIB
_PARSE_ERRORS = (SyntaxError, ValueError, TypeError, RecursionError, MemoryError)


@dataclass(frozen=True)
class Expression:
    """An argument that is evaluated in the user's file. It prints as its code."""

    code: str

    def __repr__(self) -> str:
        return self.code


@dataclass(frozen=True)
class PipelineTarget:
    """`name` is a Python expression, usually a plain name. `source` is Python, also for a notebook.

    With `keeps_device_id`, the function gets a number for `device_id` even without a GPU.
    `is_second_run` changes what correct data must not depend on, such as NumPy's global seed.
    """

    path: Path
    source: bytes
    name: str
    arguments: dict[str, Any]
    script_arguments: tuple[str, ...] = ()
    notebook: NotebookSource | None = None
    keeps_device_id: bool = False
    is_second_run: bool = False
    folder: Path = field(default_factory=Path.cwd)

    @property
    def filename(self) -> str:
        """The absolute path, which stays right if the user's code changes the current folder."""
        path = os.path.normpath(self.folder / self.path)
        # DALI reads a function's source for conditionals. It must not find a notebook's JSON.
        return f"{path}:code" if self.notebook else path

    @property
    def root(self) -> str | None:
        """The global name that `name` starts with."""
        return root_name(ast.parse(self.name, mode="eval").body)

    def place(self, line: int) -> str:
        """A line of `source`, as the user finds it."""
        if self.notebook is None:
            return f"{self.path}:{line}"
        return "{}, cell {}, line {}".format(self.path, *self.notebook.places[line - 1])


def read_target(
    text: str, assignments: Iterable[str], script_arguments: str = ""
) -> PipelineTarget:
    parts = re.fullmatch(r"(?is)(.+?\.(?:py|ipynb)):(.*)", text) or re.fullmatch("(.+):(.*)", text)
    name = parts[2].strip() if parts else ""
    if not (parts and (expression := parse_expression(name)) and root_name(expression)):
        raise InputError(f"{text!r} is not FILE:PIPELINE, as in train.py:my_pipeline")
    path = Path(parts[1]).expanduser()
    notebook = read_notebook(path) if path.suffix.lower() == ".ipynb" else None
    source = notebook.text.encode() if notebook else read_bytes(path, limit=_FILE_LIMIT)
    try:
        ast.parse(source)
    except _PARSE_ERRORS as error:
        reason = "save it as UTF-8" if b"\0" in source else error
        raise InputError(f"{path}: is not Python: {reason}") from None
    try:
        words = tuple(shlex.split(script_arguments))
    except ValueError as error:
        raise InputError(f"--script-args: {error}") from None
    arguments = _arguments(assignments)
    if notebook:
        arguments = {key: _seen_from(path.parent, value) for key, value in arguments.items()}
    return PipelineTarget(path, source, name, arguments, words, notebook)


def parse_expression(text: str) -> ast.expr | None:
    try:
        return ast.parse(text, mode="eval").body
    except _PARSE_ERRORS:
        return None


def declarations_without(target: PipelineTarget, keyword: str) -> list[int]:
    """The lines that declare a dataset, perhaps of this pipeline, and certainly omit `keyword`."""
    tree = ast.parse(target.source)
    others = {n.name for n in tree.body if isinstance(n, ast.FunctionDef | ast.ClassDef)}
    others -= set(re.findall(r"\w+", target.name))
    makers: dict[str | None, set[str | None]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) != target.name:
            makers.setdefault(ast.unparse(node.targets[0]), set()).add(root_name(node.value))

    def is_of_another_pipeline(call: ast.Call) -> bool:
        given = [*call.args, *(each.value for each in call.keywords if each.arg == "pipeline")]
        return any(makers.get(ast.unparse(each), {root_name(each)}) <= others for each in given)

    return [
        node.lineno
        for node in ast.walk(tree)
        if isinstance(node, ast.Call)
        and getattr(node.func, "attr", getattr(node.func, "id", "")).startswith("DALIDataset")
        and len(node.args) <= 1
        and not {keyword, None} & {given.arg for given in node.keywords}
        and not is_of_another_pipeline(node)
    ]


def _arguments(assignments: Iterable[str]) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    for assignment in assignments:
        left, equals, text = (part.strip() for part in assignment.partition("="))
        name = left.removesuffix(":").strip()
        if not (equals and name.isidentifier()):
            raise InputError(f"--arg {assignment!r} is not NAME=VALUE")
        if name in arguments:
            raise InputError(f"--arg {name} is given twice")
        if name != left:
            if not parse_expression(text):
                raise InputError(f"--arg {name}: {text!r} is not a Python expression")
            arguments[name] = Expression(text)
            continue
        try:
            arguments[name] = ast.literal_eval(text)
        except _PARSE_ERRORS:
            arguments[name] = text
    return arguments


def _seen_from(folder: Path, value: Any) -> Any:
    """A notebook runs in its own folder, so a path from the current folder is made absolute."""
    is_path = isinstance(value, str) and os.path.lexists(value)
    return str(Path(value).absolute()) if is_path and not (folder / value).exists() else value
