"""Gets a pipeline from the name that the user gave, and writes the code that does the same."""

import ast
import inspect
import json
import os
import re
import traceback
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from nvidia.dali import Pipeline
from nvidia.dali.data_node import DataNode

from dalitf_harness.pipeline_check.arguments import DEFAULTS, IMPORTS, arguments_for
from dalitf_harness.pipeline_check.interception import Interception, Stopped
from dalitf_harness.pipeline_check.parameters import Parameters, is_pipeline_def, parameters_of
from dalitf_harness.pipeline_check.target import EVALUATED_CODE, PipelineTarget
from dalitf_reports.errors import InputError
from dalitf_reports.text import join_truncated

_MAX_CALLS = 3  # A factory may return a @pipeline_def function, which is called in turn.
_MAX_DEPTH = 3
_MAX_ITEMS = 1000


@dataclass
class Call:
    """The brackets and arguments of one call."""

    parameters: Parameters
    arguments: dict[str, Any]

    def __str__(self) -> str:
        by_position = [n for n, p in self.parameters.named.items() if p.kind is p.POSITIONAL_ONLY]
        words = [repr(self.arguments[name]) for name in by_position if name in self.arguments]
        words += [f"{n}={value!r}" for n, value in self.arguments.items() if n not in by_position]
        return f"({', '.join(words)})"


@dataclass
class Resolution:
    """`parts` join to the code of the pipeline. They are empty if no code can reach it.

    `imports` must run before that code. `others` are names for the other pipelines that it gave.
    """

    target: PipelineTarget
    namespace: dict[str, Any]
    interception: Interception
    parts: list[str | Call] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)

    def pipeline(self) -> Pipeline:
        try:
            value = self._resolve(ast.parse(self.target.name, mode="eval").body)
            while _is_maker(value) and len(self.calls) < _MAX_CALLS:
                value = self._call(value)
        except Stopped as stop:
            self._reject_unused_arguments()
            return self._declared_pipeline(stop)
        except Exception:
            if self.calls:  # A misspelled argument is the more likely cause.
                self._reject_unused_arguments()
            raise
        found = list(_pipelines_in(value))
        if not found:
            raise InputError(self._no_pipeline(value))
        self._reject_unused_arguments()
        self.parts.append(found[0][0])
        self.others = [self.target.name + path for path, _ in found[1:]]
        return found[0][1]

    def use_global(self, pipeline: Pipeline) -> None:
        self.parts[:] = [name for name, value in self.namespace.items() if value is pipeline][:1]

    def _resolve(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Attribute | ast.Subscript):
            owner = self._resolve(node.value)
            suffix = ast.unparse(node).removeprefix(ast.unparse(node.value))
            if _must_be_called_first(owner, node):
                owner = self._call(owner)
            if isinstance(node, ast.Attribute) and not _has(owner, node.attr):
                raise InputError(f"{ast.unparse(node.value)} has no {node.attr}{_offer(owner)}")
            self.parts.append(suffix)
            return self._evaluate(f"_owner{suffix}", owner)
        self.parts.append(ast.unparse(node))
        return self._evaluate(ast.unparse(node))

    def _call(self, function: Any) -> Any:
        parameters, used = parameters_of(function), self._used_arguments()
        arguments = self.target.arguments.items()
        left = {n: v for n, v in arguments if n not in used or n in parameters.named}
        call = Call(parameters, {})
        self.calls.append(call)
        target = replace(self.target, arguments=left)
        call.arguments = arguments_for(
            function, target, self.interception.device_id, self.namespace
        )
        for name, value in call.arguments.items():
            self._record_guess(name, value)
        self.parts.append(call)
        return self._evaluate(f"_owner{call}", function)

    def _record_guess(self, name: str, value: object) -> None:
        guesses = self.interception.guesses
        if name not in self.target.arguments:
            guesses.add_argument(name, value)
        elif isinstance(value, str) and value in self.namespace and not os.path.lexists(value):
            advice = f"For the file's {value}, write --arg {name}:={value}."
            guesses.add(f"<{name}>", f"{name}={value!r} is taken as text. {advice}")

    def _evaluate(self, code: str, owner: object = None) -> Any:
        for name in set(re.findall(r"(?<![\w.])(\w+)\(", code)) & {*IMPORTS} - {*self.namespace}:
            self.imports.append(IMPORTS[name])
            exec(IMPORTS[name], self.namespace)
        try:
            return eval(compile(code, EVALUATED_CODE, "eval"), self.namespace, {"_owner": owner})
        except (NameError, AttributeError, LookupError, TypeError) as error:
            if len(traceback.extract_tb(error.__traceback__)) > 2:
                raise
            # The user's file has no frame in it, so the command line is wrong.
            raise InputError(f"{self.target.name}: {type(error).__name__}: {error}") from None

    def _declared_pipeline(self, stop: Stopped) -> Pipeline:
        """The user's code went on to make a dataset, so its result is not known."""
        declaration = self.interception.declarations[-1]
        if declaration.pipeline is None:
            raise InputError(f"{declaration.place} calls the plugin without a Pipeline")
        frames = [frame for frame, _ in traceback.walk_tb(stop.__traceback__)]
        codes = [frame.f_code for frame in frames]
        start = max(n for n, code in enumerate(codes) if code.co_filename == EVALUATED_CODE)
        called = frames[start + 1]
        holder = called.f_locals.get("self") if called.f_code.co_name == "__init__" else None
        paths = [path for path, each in _pipelines_in(holder) if each is declaration.pipeline]
        if paths:
            self.parts.append(paths[0])
        else:
            self.use_global(declaration.pipeline)
        return declaration.pipeline

    def _used_arguments(self) -> set[str]:
        return {name for call in self.calls for name in call.arguments}

    def _reject_unused_arguments(self) -> None:
        known = list(dict.fromkeys(name for call in self.calls for name in call.parameters.names))
        # A Pipeline that the file leaves without a batch size, for example, gets the user's.
        adjusted = [name for each in self.interception.constructions for name in each.adjusted]
        used = {*known, *self._used_arguments(), *(DEFAULTS.keys() & adjusted)}
        unused = [name for name in self.target.arguments if name not in used]
        if not unused or any(call.parameters.takes_any for call in self.calls):
            return
        if not self.calls:
            raise InputError(f"--arg: {self.target.name} is not called, so it takes no arguments")
        offer = f"; it takes {join_truncated(known, 10)}" if known else ""
        raise InputError(f"--arg: {self.target.name} takes no {join_truncated(unused)}{offer}")

    def _no_pipeline(self, value: object) -> str:
        name, kind = self.target.name, type(value).__name__
        if methods := _methods(value):
            names = join_truncated([f"{name}.{method}" for method in methods], 10)
            return f"{name} holds no Pipeline. Name the method that makes one: {names}"
        if not self.calls:
            return f"{name} is {kind}, not a Pipeline or a function that makes one"
        if self.interception.constructions and value is None:
            return f"{name} returns nothing: it must return its Pipeline, or make a dataset of it"
        nodes = value if isinstance(value, tuple | list) else [value]
        hint = ": is @pipeline_def missing?" * any(isinstance(node, DataNode) for node in nodes)
        return f"{name} returns {kind}, not a Pipeline{hint}"


def _is_maker(value: object) -> bool:
    """A callable object that already holds a pipeline is not called."""
    return callable(value) and (inspect.isclass(value) or not any(_pipelines_in(value)))


def _must_be_called_first(owner: object, node: ast.Attribute | ast.Subscript) -> bool:
    """True for `Loader.method`, `Loader.attribute_of_an_instance` and `factory[0]`."""
    if isinstance(node, ast.Subscript) or not inspect.isclass(owner):
        is_function = inspect.isclass(owner) or inspect.isroutine(owner)
        return is_function and not (isinstance(node, ast.Attribute) and _has(owner, node.attr))
    member = inspect.getattr_static(owner, node.attr, None)
    if inspect.isfunction(member):
        return list(inspect.signature(member).parameters)[:1] == ["self"]
    return member is None or isinstance(member, property | cached_property)


def _has(owner: object, name: str) -> bool:
    """Without running a property."""
    return name in dir(owner) or hasattr(owner, name)


def _methods(value: object) -> list[str]:
    if type(value).__module__.partition(".")[0] in ("builtins", "nvidia", "numpy", "tensorflow"):
        return []
    members = ((name, inspect.getattr_static(value, name, None)) for name in dir(type(value)))
    kinds = (property, cached_property, staticmethod, classmethod)
    return [
        name
        for name, member in members
        if not name.startswith("__")
        and (inspect.isfunction(member) or is_pipeline_def(member) or isinstance(member, kinds))
    ]


def _offer(owner: object) -> str:
    names = [path.removeprefix(".") for path, _ in _pipelines_in(owner)] + _methods(owner)
    return f"; it has {join_truncated(names, 10)}" if names else ""


def _pipelines_in(value: object) -> Iterator[tuple[str, Pipeline]]:
    """Each pipeline that `value` is or holds, with the code that follows `value` to reach it."""
    queue = deque([("", value, 0)])
    seen = set()
    while queue:
        path, item, depth = queue.popleft()
        if id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, Pipeline):
            yield path, item
        elif depth < _MAX_DEPTH:
            queue.extend((path + step, member, depth + 1) for step, member in _members(item))


def _members(value: object) -> list[tuple[str, object]]:
    if isinstance(value, tuple | list):
        return [(f"[{index}]", item) for index, item in enumerate(value[:_MAX_ITEMS])]
    if isinstance(value, Mapping):
        items = value.items() if len(value) <= _MAX_ITEMS else ()
        # Double quotes are easier to read inside a shell's single quotes.
        return [
            (f"[{json.dumps(key, ensure_ascii=False)}]", item)
            for key, item in items
            if type(key) in (str, int)
        ]
    if inspect.ismodule(value) or inspect.isclass(value) or isinstance(value, DataNode):
        return []
    names = [*getattr(value, "__dict__", ()), *getattr(type(value), "__slots__", ())]
    return [(f".{name}", getattr(value, name, None)) for name in names if name.isidentifier()]
