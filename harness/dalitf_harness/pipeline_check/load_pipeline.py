"""Runs the user's file in a child process, and gets the pipeline from it."""

import importlib
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from types import ModuleType
from typing import Any
from unittest.mock import patch

from nvidia.dali import Pipeline

from dalitf_harness.config.settings import STOCK_MODULE, Settings
from dalitf_harness.pipeline_check.arguments import (
    DEFAULTS,
    PIPELINE_SIGNATURE,
    arguments_for,
    is_pipeline_def,
    named_parameters,
)
from dalitf_harness.pipeline_check.target import PipelineTarget
from dalitf_harness.subject.loading import load_subject
from dalitf_reports.errors import InputError
from dalitf_reports.text import join_truncated

_MODULE = "dalitf_checked_file"
_UNSET = (None, -1)


@dataclass(frozen=True)
class LoadedPipeline:
    """`adjusted` has the constructor arguments that were replaced. `call` makes the pipeline."""

    api: Any
    pipeline: Pipeline
    parameters: tuple[str, ...]
    adjusted: dict[str, Any]
    call: str


def load_pipeline(
    target: PipelineTarget, settings: Settings, *, checkpointing: bool = False
) -> LoadedPipeline:
    api = load_subject(settings).api
    # The file may import NVIDIA's plugin, which cannot share a process with another.
    importlib.import_module(STOCK_MODULE.rpartition(".")[0])
    sys.modules.setdefault(STOCK_MODULE, api)
    device_id = 0 if settings.device == "gpu" else None
    adjustments: dict[int, dict[str, Any]] = {}
    construct = Pipeline.__init__

    # Patching the constructor also reaches a pipeline that the file or a factory constructs.
    def construct_adjusted(self: Pipeline, *args: Any, **kwargs: Any) -> None:
        bound = PIPELINE_SIGNATURE.bind(self, *args, **kwargs)
        adjustments[id(self)] = _adjustments(bound.arguments, device_id, checkpointing)
        bound.arguments.update(adjustments[id(self)])
        construct(*bound.args, **bound.kwargs)

    # @pipeline_def reads this signature to separate the pipeline's arguments from the function's.
    vars(construct_adjusted)["__signature__"] = PIPELINE_SIGNATURE
    with patch.object(Pipeline, "__init__", construct_adjusted):
        found = _find(target)
        if isinstance(found, Pipeline):
            if target.arguments:
                raise InputError(f"--arg: {target.name} is a Pipeline, which takes no arguments")
            return LoadedPipeline(api, found, (), adjustments.get(id(found), {}), target.name)
        given = arguments_for(found, target, device_id)
        pipeline = found(**given)
    if not isinstance(pipeline, Pipeline):
        kind = type(pipeline).__name__
        raise InputError(f"{target.name} returns {kind}, not a Pipeline: is @pipeline_def missing?")
    adjusted = adjustments.get(id(pipeline), {})
    if is_pipeline_def(found):
        given.update({name: value for name, value in adjusted.items() if name != "seed"})
    words = ", ".join(f"{name}={value!r}" for name, value in given.items())
    return LoadedPipeline(
        api, pipeline, tuple(named_parameters(found)), adjusted, f"{target.name}({words})"
    )


def _adjustments(
    given: Mapping[str, Any], device_id: int | None, checkpointing: bool
) -> dict[str, Any]:
    adjusted: dict[str, Any] = {n: v for n, v in DEFAULTS.items() if given.get(n) in _UNSET}
    stated = given.get("device_id", PIPELINE_SIGNATURE.parameters["device_id"].default)
    if stated != device_id and (device_id is None or stated in _UNSET):
        adjusted["device_id"] = device_id
    if checkpointing and not given.get("enable_checkpointing"):
        adjusted["enable_checkpointing"] = True
    return adjusted


def _find(target: PipelineTarget) -> Any:
    path = target.path.absolute()
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = str(path)
    sys.argv = [str(path)]
    sys.path[:0] = [str(path.parent), ""]
    try:
        exec(compile(target.source, path, "exec"), vars(module))
    except BaseException as error:
        message = f"{target.path} cannot be imported: {type(error).__name__}: {error}"
        raise InputError(message).with_traceback(error.__traceback__) from None
    try:
        found = reduce(getattr, target.name.split("."), module)
    except AttributeError:
        names = [name for name, value in vars(module).items() if _is_candidate(value)]
        offer = f"; it has {join_truncated(names, 10)}" if names else ""
        raise InputError(f"{target.path} has no {target.name}{offer}") from None
    if not (callable(found) or isinstance(found, Pipeline)):
        kind = type(found).__name__
        raise InputError(f"{target.name} is {kind}, not a Pipeline or a function that makes one")
    return found


def _is_candidate(value: object) -> bool:
    is_own = callable(value) and getattr(value, "__module__", None) == _MODULE
    return is_own or isinstance(value, Pipeline) or is_pipeline_def(value)
