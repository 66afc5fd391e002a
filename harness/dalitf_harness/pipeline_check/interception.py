"""Patches DALI and the plugin in a child, to reach pipelines that the user's code makes itself."""

import inspect
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import Any, NoReturn

import nvidia.dali
from nvidia.dali import Pipeline

from dalitf_harness.pipeline_check.arguments import DEFAULTS
from dalitf_harness.pipeline_check.guesses import GuessLog
from dalitf_harness.pipeline_check.parameters import PIPELINE_SIGNATURE
from dalitf_harness.pipeline_check.target import EVALUATED_CODE, PipelineTarget

_UNSET = (None, -1)
_NOT_THE_USERS = (str(Path(nvidia.dali.__file__).parent), str(Path(__file__).parents[1]), "<")


class GpuNeeded(Exception):
    """The pipeline has GPU operators, and the check runs without a GPU."""


class Stopped(BaseException):
    """Ends the user's code where it starts to use a pipeline's data, as training does."""


@dataclass
class Construction:
    """Where a pipeline was made, and the constructor arguments that were replaced."""

    pipeline: Pipeline
    place: str
    adjusted: dict[str, Any]


@dataclass(frozen=True)
class OwnDeclaration:
    """A call of the plugin in the user's code. `maker` is None for the legacy op."""

    place: str
    pipeline: Pipeline | None
    maker: Callable[..., Any] | None = None
    options: dict[str, Any] = field(default_factory=dict)


@dataclass
class Interception:
    """With `as_written`, a pipeline gets a seed and no other change. Nothing undoes the patches."""

    target: PipelineTarget
    guesses: GuessLog
    device_id: int | None
    checkpointing: bool = False
    as_written: bool = False
    constructions: list[Construction] = field(default_factory=list)
    declarations: list[OwnDeclaration] = field(default_factory=list)
    _stops_declarations: bool = False
    _stops_runs: bool = False

    def install(self, apis: Iterable[Any]) -> None:
        _before(Pipeline, "_init_pipeline_backend", self.choose_device)
        for method in ("run", "schedule_run"):
            _before(Pipeline, method, self._stop_run)
        self._patch_constructor()
        for api in apis:
            self._patch_plugin(api)

    @contextmanager
    def stopping(self, *, at_runs: bool) -> Iterator[None]:
        """Raises `Stopped` at a dataset or a legacy op, and with `at_runs` at `Pipeline.run`."""
        self._stops_declarations, self._stops_runs = True, at_runs
        try:
            yield
        finally:
            self._stops_declarations = self._stops_runs = False

    def construction_of(self, pipeline: Pipeline) -> Construction:
        found = (each for each in self.constructions if each.pipeline is pipeline)
        return next(found, Construction(pipeline, "", {}))

    def _patch_constructor(self) -> None:
        construct = Pipeline.__init__

        def construct_adjusted(pipeline: Pipeline, /, *args: Any, **kwargs: Any) -> None:
            bound = PIPELINE_SIGNATURE.bind(pipeline, *args, **kwargs)
            adjusted = self._adjustments(bound.arguments)
            self.constructions.append(Construction(pipeline, self._users_place(), adjusted))
            bound.arguments.update(adjusted)
            construct(*bound.args, **bound.kwargs)

        # @pipeline_def reads this signature to separate the pipeline's arguments from its own.
        vars(construct_adjusted)["__signature__"] = PIPELINE_SIGNATURE
        Pipeline.__init__ = construct_adjusted

    def _adjustments(self, given: dict[str, Any]) -> dict[str, Any]:
        names = ["seed"] if self.as_written else list(DEFAULTS)
        # A parameter of a @pipeline_def function hides the constructor's of the same name.
        users = {n: v for n, v in self.target.arguments.items() if isinstance(v, int)}
        adjusted = {n: users.get(n, DEFAULTS[n]) for n in names if given.get(n) in _UNSET}
        if "batch_size" in adjusted and "batch_size" not in {*users, *self.guesses.entries}:
            self.guesses.add_argument("batch_size", adjusted["batch_size"])
        if self.checkpointing and not given.get("enable_checkpointing"):
            adjusted["enable_checkpointing"] = True
        return adjusted

    def choose_device(self, pipeline: Pipeline) -> None:
        """This runs after the graph is defined, so the user's code sees its own `device_id`."""
        # DALI has no public list of a pipeline's operators.
        devices = {node._op.device for node in pipeline._ops}
        devices |= {output.device for output in pipeline._graph_outputs}
        if self.device_id is None and devices != {"cpu"}:
            names = [type(node._op).__name__ for node in pipeline._ops if node._op.device != "cpu"]
            raise GpuNeeded(f"on the GPU: {', '.join(dict.fromkeys(names)) or 'an output'}")
        stated = pipeline.device_id
        if self.as_written or stated == self.device_id:
            return
        if self.device_id is None or stated in _UNSET:
            pipeline._device_id = self.device_id
            self.construction_of(pipeline).adjusted["device_id"] = self.device_id

    def _stop_run(self, *_: Any, **__: Any) -> None:
        if self._stops_runs:
            raise Stopped

    def _patch_plugin(self, api: Any) -> None:
        experimental = getattr(api, "experimental", None)
        for owner, name in ((api, "DALIDataset"), (experimental, "DALIDatasetWithInputs")):
            if maker := getattr(owner, name, None):
                self._patch_dataset(owner, name, maker)
        for name in ("DALIIterator", "DALIRawIterator"):
            if maker := getattr(api, name, None):
                setattr(api, name, self._legacy_op_maker(maker))

    def _patch_dataset(self, owner: Any, name: str, maker: Any) -> None:
        def declare(*args: Any, **options: Any) -> None:
            if self._stops_declarations:
                pipeline = _pipeline_among(*args, options.pop("pipeline", None))
                self._stop_at(OwnDeclaration(self._users_place(), pipeline, maker, options))

        # A class stays a class, because the user may derive from it.
        if inspect.isclass(maker):
            owner, name = maker, "__init__"
        _before(owner, name, declare)

    def _legacy_op_maker(self, maker: Callable[[], Any]) -> Callable[[], Any]:
        def legacy_op(*args: Any, **options: Any) -> Any:
            if self._stops_declarations:
                newest = [each.pipeline for each in self.constructions[-1:]]
                pipeline = _pipeline_among(*args, options.get("pipeline"), *newest)
                self._stop_at(OwnDeclaration(self._users_place(), pipeline))
            return maker()(*args, **options)

        return lambda: legacy_op

    def _stop_at(self, declaration: OwnDeclaration) -> NoReturn:
        self.declarations.append(declaration)
        raise Stopped

    def _users_place(self) -> str:
        for frame, line in traceback.walk_stack(inspect.currentframe()):
            file = frame.f_code.co_filename
            if file == self.target.filename:
                return self.target.place(line)
            if file == EVALUATED_CODE:
                break
            if not file.startswith(_NOT_THE_USERS):
                return f"{file}:{line}"
        return ""


def _before(owner: Any, name: str, hook: Callable[..., None]) -> None:
    original = getattr(owner, name)

    @wraps(original)
    def hooked(*args: Any, **kwargs: Any) -> Any:
        hook(*args, **kwargs)
        return original(*args, **kwargs)

    setattr(owner, name, hooked)


def _pipeline_among(*values: object) -> Pipeline | None:
    return next((value for value in values if isinstance(value, Pipeline)), None)
