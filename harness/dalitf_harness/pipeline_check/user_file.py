"""Imports the user's file in a child process, without its training code."""

import __future__

import argparse
import ast
import builtins
import importlib
import os
import random
import re
import sys
import traceback
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import MagicMock

import numpy as np

from dalitf_harness.isolation.child_main import note
from dalitf_harness.pipeline_check.interception import GpuNeeded, Interception, Stopped
from dalitf_harness.pipeline_check.statements import Statement, dependencies, top_level_statements
from dalitf_harness.pipeline_check.target import Expression, PipelineTarget
from dalitf_reports.errors import InputError
from dalitf_reports.text import first_line

_FALLBACK_NAME = "dalitf_checked_file"


class UserFile(MetaPathFinder, Loader):
    """Runs the top-level statements in order, until one starts to use a pipeline's data.

    From there on, and under `if __name__ == "__main__"`, it runs only the statements that the
    pipeline depends on. It is a module loader, so that the file's package can import the file too.
    """

    def __init__(self, target: PipelineTarget, interception: Interception) -> None:
        self._target = target
        self._interception = interception
        self._name = ""
        self._flags = 0
        self.statements = top_level_statements(target.source)
        self.skipped: list[Statement] = []
        self.stop_reason = ""
        self.declared: dict[str, Any] = {}  # The pipeline of each dataset that was not made.

    def load(self) -> dict[str, Any]:
        """The file's global names."""
        target = self._target
        self._name = _prepare_import(target, self.statements)
        _prepare_process(target)
        sys.meta_path.insert(0, self)
        try:
            return vars(importlib.import_module(self._name))
        except (InputError, GpuNeeded):
            raise
        except BaseException as error:
            raise _import_error(target, error) from None

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self._name:
            return None
        file = Path(self._target.filename)
        folders = [str(file.parent)] if file.stem == "__init__" else None
        return spec_from_file_location(name, file, loader=self, submodule_search_locations=folders)

    def get_source(self, name: str) -> str:
        return decode_source(self._target.source)

    def exec_module(self, module: ModuleType) -> None:
        texts = [v for v in self._target.arguments.values() if isinstance(v, str | Expression)]
        code = [self._target.name, *(str(text) for text in texts if _may_be_code(text))]
        needed = dependencies(self.statements, re.findall(r"\w+", " ".join(code)))
        for statement in self.statements:
            if statement in needed or not (statement.is_guarded or self.stop_reason):
                self._run(statement, vars(module), is_needed=statement in needed)
            else:
                self.skipped.append(statement)

    def _run(self, statement: Statement, namespace: dict[str, Any], *, is_needed: bool) -> None:
        place = self._target.place(statement.node.lineno)
        note(f"while running {place}")
        declarations = len(self._interception.declarations)
        try:
            tree = ast.Module([statement.node], [])
            code = compile(tree, self._target.filename, "exec", self._flags, dont_inherit=True)
            self._flags |= code.co_flags & __future__.annotations.compiler_flag
            with self._interception.stopping(at_runs=not is_needed):
                exec(code, namespace)
            return
        except Stopped:
            reason = "starts to use a pipeline's data"
            for declaration in self._interception.declarations[declarations:]:
                self.declared.update(dict.fromkeys(statement.binds, declaration.pipeline))
        except Exception as error:
            follows_skipped_code = isinstance(error, NameError) and self.skipped
            is_optional = self._target.notebook or isinstance(error, GpuNeeded)
            if not (follows_skipped_code or (is_optional and not is_needed)):
                raise
            reason = f"fails ({type(error).__name__}: {first_line(str(error), 100)})"
        self.skipped.append(statement)
        self.stop_reason = self.stop_reason or f"{place} {reason}"


def _may_be_code(value: str | Expression) -> bool:
    return isinstance(value, Expression) or "(" in value


def _prepare_import(target: PipelineTarget, statements: list[Statement]) -> str:
    """Sets `sys.path` for the file and its package, and returns the module's name."""
    file = Path(target.filename)
    nodes = [node for each in statements for node in ast.walk(each.node)]
    levels = max((node.level for node in nodes if isinstance(node, ast.ImportFrom)), default=0)
    packages: list[str] = []
    root = file.parent
    # A package needs no __init__.py, but a relative import shows that there is one.
    while root.name and (len(packages) < levels or (root / "__init__.py").exists()):
        packages.insert(0, root.name)
        root = root.parent
    is_usable = not any("." in part for part in packages) and not target.notebook
    if not (packages and is_usable and packages[0] not in sys.modules):
        sys.path[:0] = [str(file.parent), str(target.folder)]
        is_free = file.stem.isidentifier() and file.stem not in sys.modules
        return file.stem if is_free and not target.notebook else _FALLBACK_NAME
    sys.path[:0] = [str(root), str(target.folder)]
    sys.path.append(str(file.parent))  # A script in a package may import its neighbours directly.
    return ".".join(
        packages if file.stem == "__init__" else [*packages, file.stem.replace(".", "_")]
    )


def _prepare_process(target: PipelineTarget) -> None:
    sys.argv = [target.filename, *target.script_arguments]
    random.seed(int(target.is_second_run))
    np.random.seed(int(target.is_second_run))
    if target.notebook:
        os.chdir(Path(target.filename).parent)
    if target.notebook or b"get_ipython()." in target.source:
        vars(builtins).update(display=MagicMock(), get_ipython=MagicMock())


def _import_error(target: PipelineTarget, error: BaseException) -> InputError:
    message = f"{target.path} cannot be imported: {type(error).__name__}: {error}"
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_globals is vars(argparse) and frame.f_code.co_name == "error":
            message += f"\n{frame.f_locals['message']}"
    if isinstance(error, SystemExit | IndexError) and re.search(rb"argv|parse", target.source):
        message += "\nIf it reads a command line, give that as --script-args='--name value'."
    return InputError(message).with_traceback(error.__traceback__)
