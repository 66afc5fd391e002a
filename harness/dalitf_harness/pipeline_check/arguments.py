"""Chooses the arguments that the user's function is called with."""

import ast
import inspect
import os
from collections.abc import Callable, Mapping
from typing import Any

from dalitf_harness.pipeline_check.parameters import parameters_of
from dalitf_harness.pipeline_check.statements import root_name
from dalitf_harness.pipeline_check.target import Expression, PipelineTarget, parse_expression
from dalitf_reports.errors import InputError

DEFAULTS = {"batch_size": 4, "num_threads": 2, "seed": 1234}
SHARD_IDS = ("shard_id", "shard_index", "global_rank", "rank", "local_rank", "worker_id")
SHARD_COUNTS = ("num_shards", "world_size", "num_gpus", "num_replicas", "num_devices")
# An expression may use these, even if the file does not import them.
IMPORTS = {
    "Namespace": "from argparse import Namespace",
    "SimpleNamespace": "from types import SimpleNamespace",
}


def arguments_for(
    function: Callable[..., Any],
    target: PipelineTarget,
    device_id: int | None,
    namespace: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """The user's arguments that `function` takes, and a guess for each other that it requires."""
    namespace = namespace or {}
    parameters = parameters_of(function)
    users = {
        name: Expression(value) if _is_code(value, namespace) else value
        for name, value in target.arguments.items()
        if parameters.takes_any or name in parameters.names
    }
    fixed: dict[str, Any] = dict.fromkeys(SHARD_IDS, 0) | dict.fromkeys(SHARD_COUNTS, 1)
    fixed["device_id"] = 0 if target.keeps_device_id else device_id
    guessed: dict[str, Any] = {}
    missing = []
    for name, parameter in parameters.named.items():
        if name in users:
            continue
        if parameter.default is not parameter.empty:
            wants_gpu = name == "device_id" and parameter.default is not None
            if wants_gpu and device_id is None and not target.keeps_device_id:
                guessed[name] = None
        elif name in fixed:
            guessed[name] = fixed[name]
        elif value := _from_file(parameter, namespace) or DEFAULTS.get(name):
            guessed[name] = value
        else:
            missing.append(f"--arg {name}=VALUE")
    if missing:
        raise InputError(
            f"{target.name} needs {' '.join(missing)}\n"
            "For an object, write code of the file after :=, as in --arg 'config:=Config(size=8)'."
        )
    return guessed | users


def _is_code(value: object, namespace: Mapping[str, Any]) -> bool:
    """Whether text is clearly code of the file, as `Config()` and `types.FLOAT` are."""
    if not isinstance(value, str) or os.path.lexists(value):
        return False
    node = parse_expression(value)
    if isinstance(node, ast.Call):
        return root_name(node) in {*namespace, *IMPORTS}
    if not isinstance(node, ast.Attribute):
        return False
    root, *attributes = value.split(".")
    found = namespace.get(root)
    if not (inspect.ismodule(found) or inspect.isclass(found)):
        return False
    return all((found := getattr(found, name, None)) is not None for name in attributes)


def _from_file(parameter: inspect.Parameter, namespace: Mapping[str, Any]) -> Expression | None:
    """A global of the parameter's name, or its annotated class if that needs no arguments."""
    for name in (parameter.name, parameter.name.upper()):
        value = namespace.get(name)
        if not (value is None or inspect.ismodule(value) or inspect.isroutine(value)):
            return Expression(name)
    name = getattr(parameter.annotation, "__name__", str(parameter.annotation))
    kind = namespace.get(name)
    if inspect.isclass(kind) and (named := parameters_of(kind).named.values()):
        return Expression(f"{name}()") if all(p.default is not p.empty for p in named) else None
    return None
