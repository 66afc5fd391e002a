"""Finds the parameters of a function or class, including those it forwards by `**kwargs`."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from inspect import Parameter
from typing import Any

from nvidia.dali import Pipeline

PIPELINE_SIGNATURE = inspect.signature(Pipeline.__init__)
_MAX_FORWARDS = 8


@dataclass(frozen=True)
class Parameters:
    """`named` reach the user's code. `constructor` are passed straight to `Pipeline`."""

    named: dict[str, Parameter] = field(default_factory=dict)
    constructor: tuple[str, ...] = ()
    takes_any: bool = False

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.named, *self.constructor]))

    def without(self, positional: int, keywords: Iterable[str | None] = ()) -> "Parameters":
        gone = {*self.names[:positional], *keywords}
        return Parameters(
            {name: each for name, each in self.named.items() if name not in gone},
            tuple(name for name in self.constructor if name not in gone),
            self.takes_any,
        )

    def with_defaults(self, defaults: dict[str, Any]) -> "Parameters":
        named = {n: p.replace(default=defaults.get(n, p.default)) for n, p in self.named.items()}
        return replace(self, named=named)


_CONSTRUCTOR = Parameters(constructor=tuple(PIPELINE_SIGNATURE.parameters)[1:])


def is_pipeline_def(value: object) -> bool:
    return inspect.isroutine(value) and hasattr(value, "_is_pipeline_def")


def named_parameters(function: Callable[..., Any]) -> dict[str, Parameter]:
    parameters = inspect.signature(function).parameters
    return {n: p for n, p in parameters.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def parameters_of(function: Callable[..., Any], depth: int = 0) -> Parameters:
    if isinstance(function, partial):
        inner = parameters_of(function.func, depth)
        return inner.without(len(function.args)).with_defaults(function.keywords)
    if inspect.isclass(function):
        return _of_class(function.__mro__, depth)
    if is_pipeline_def(function):
        return replace(_CONSTRUCTOR, named=named_parameters(function))
    return _of_function(function, (), depth)


def _of_class(classes: Sequence[type], depth: int) -> Parameters:
    for position, each in enumerate(classes[:-1]):
        if each is Pipeline:
            return _CONSTRUCTOR
        if constructor := vars(each).get("__init__"):
            return _of_function(constructor, classes[position + 1 :], depth).without(1)
    return Parameters()


def _of_function(function: Callable[..., Any], bases: Sequence[type], depth: int) -> Parameters:
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return Parameters(takes_any=True)
    named = named_parameters(function)
    rest = [p.name for p in signature.parameters.values() if p.kind is p.VAR_KEYWORD]
    if not rest or depth > _MAX_FORWARDS:
        return Parameters(named, takes_any=bool(rest))
    forwarded = _forwarded(function, rest[0], bases, depth + 1).without(0, named)
    return Parameters(named | forwarded.named, forwarded.constructor, takes_any=True)


def _forwarded(
    function: Callable[..., Any], rest: str, bases: Sequence[type], depth: int
) -> Parameters:
    """The parameters left open by the first call in `function` that has `**rest`."""
    try:
        nodes = list(ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function)))))
        scope = inspect.getclosurevars(inspect.unwrap(function))
        call = next(
            node
            for node in nodes
            if isinstance(node, ast.Call) and f"**{rest}" in map(ast.unparse, node.keywords)
        )
        callee = ast.unparse(call.func)
        if callee.startswith("super("):
            parameters = _of_class(bases, depth)
        elif "(" not in callee:
            names = {**scope.globals, **scope.nonlocals}
            parameters = parameters_of(eval(callee.removesuffix(".__init__"), names), depth)
        else:
            return Parameters()
    except (OSError, TypeError, ValueError, SyntaxError, NameError, AttributeError, StopIteration):
        return Parameters()
    positional = sum(not isinstance(each, ast.Starred) for each in call.args)
    passes_self = callee.endswith(".__init__") and not callee.startswith("super(")
    left = parameters.without(positional - passes_self, [each.arg for each in call.keywords])
    return left.with_defaults(dict.fromkeys(_filled_keys(nodes)))


def _filled_keys(nodes: list[ast.AST]) -> Iterator[str]:
    """The `size` of `kwargs["size"] = 8`, `kwargs.setdefault("size", 8)` or `update(size=8)`."""
    for node in nodes:
        match node:
            case ast.Subscript(_, ast.Constant(str() as key), ast.Store()):
                yield key
            case ast.Call(ast.Attribute(_, "setdefault"), [ast.Constant(str() as key), _]):
                yield key
            case ast.Call(ast.Attribute(_, "update"), _, keywords):
                yield from (each.arg for each in keywords if each.arg)
