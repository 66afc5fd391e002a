"""The arguments that the user's function is called with."""

import inspect
from collections.abc import Callable
from typing import Any

from nvidia.dali import Pipeline

from dalitf_harness.pipeline_check.target import PipelineTarget
from dalitf_reports.errors import InputError
from dalitf_reports.text import join_truncated

DEFAULTS = {"batch_size": 4, "num_threads": 2, "seed": 1234}
SHARD_IDS = ("shard_id", "rank")
SHARD_COUNTS = ("num_shards", "world_size", "num_gpus")
PIPELINE_SIGNATURE = inspect.signature(Pipeline.__init__)


def is_pipeline_def(value: object) -> bool:
    return inspect.isfunction(value) and hasattr(value, "_is_pipeline_def")


def named_parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(function).parameters
    return {n: p for n, p in parameters.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def arguments_for(
    function: Callable[..., Any], target: PipelineTarget, device_id: int | None
) -> dict[str, Any]:
    """The user's arguments, plus a default for each well-known one that the function requires."""
    named = named_parameters(function)
    known = [*named, *list(PIPELINE_SIGNATURE.parameters)[1:] * is_pipeline_def(function)]
    takes_any = any(
        p.kind is p.VAR_KEYWORD for p in inspect.signature(function).parameters.values()
    )
    if not takes_any and (unknown := [name for name in target.arguments if name not in known]):
        offer = f"; it takes {join_truncated(known, 10)}" if known else ""
        raise InputError(f"--arg: {target.name} takes no {join_truncated(unknown)}{offer}")
    shards = dict.fromkeys(SHARD_IDS, 0) | dict.fromkeys(SHARD_COUNTS, 1)
    plain = {**DEFAULTS, **shards, "device_id": device_id}
    needed = [name for name, parameter in named.items() if parameter.default is parameter.empty]
    given = {name: plain[name] for name in needed if name in plain} | target.arguments
    if missing := [f"--arg {name}=VALUE" for name in needed if name not in given]:
        raise InputError(f"{target.name} needs {' '.join(missing)}")
    return given
