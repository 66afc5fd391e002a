"""Runs the user's file in a child process, and gets the pipeline from it."""

import ast
import importlib
import sys
from dataclasses import dataclass
from typing import Any

from nvidia.dali import Pipeline

from dalitf_harness.config.settings import STOCK_MODULE, Settings
from dalitf_harness.isolation.child_main import note
from dalitf_harness.pipeline_check.guesses import RUNNING_FILE, SKIPPED_CODE, GuessLog
from dalitf_harness.pipeline_check.interception import Interception, OwnDeclaration
from dalitf_harness.pipeline_check.parameters import is_pipeline_def
from dalitf_harness.pipeline_check.resolution import Resolution
from dalitf_harness.pipeline_check.target import PipelineTarget
from dalitf_harness.pipeline_check.user_file import UserFile
from dalitf_harness.subject.loading import load_subject
from dalitf_reports.errors import InputError
from dalitf_reports.text import join_truncated

_PARSE_FLAGS = ("import sys", "import absl.flags", "absl.flags.FLAGS(sys.argv, known_only=True)")


@dataclass(frozen=True)
class Origin:
    """How the user's file makes the pipeline.

    `setup` is code that must run before the pipeline's own. `unreachable` has the adjusted
    arguments which that code cannot pass, because the file sets them at `place`.
    `stop_reason` says why only a part of the file was run.
    """

    place: str = ""
    setup: tuple[str, ...] = ()
    unreachable: tuple[str, ...] = ()
    others: tuple[str, ...] = ()
    stop_reason: str = ""
    has_own_tf: bool = False


@dataclass(frozen=True)
class LoadedPipeline:
    """`adjusted` has the constructor arguments that were replaced.

    `call` is the code that makes the pipeline, or empty if the file never hands it out.
    """

    api: Any
    pipeline: Pipeline
    parameters: tuple[str, ...]
    adjusted: dict[str, Any]
    call: str
    origin: Origin = Origin()
    own_declaration: OwnDeclaration | None = None

    @property
    def own_inputs(self) -> dict[str, Any]:
        """The `input_datasets` of the file's own declaration."""
        own = self.own_declaration
        return dict(own.options.get("input_datasets") or {}) if own else {}


def load_pipeline(
    target: PipelineTarget,
    settings: Settings,
    *,
    checkpointing: bool = False,
    guesses: GuessLog | None = None,
) -> LoadedPipeline:
    """The pipeline's graph is defined, and it may be built."""
    guesses = guesses or GuessLog()
    interception = Interception(target, guesses, _device_id(settings), checkpointing)
    api, file, namespace = _run_file(target, settings, interception)
    setup = _parse_absl_flags(namespace)
    resolution = Resolution(target, namespace, interception)
    note(f"while making {target.name}")
    pipeline = _find(resolution, file)
    _define_graph(pipeline, target)
    interception.choose_device(pipeline)
    interception.as_written = True  # A pipeline that is made later is not the one being checked.
    construction = interception.construction_of(pipeline)
    unreachable = _pass_adjusted(resolution, construction.adjusted)
    if not (target.notebook and target.notebook.omitted_lines):
        guesses.remove(SKIPPED_CODE)
    passed = {name for call in resolution.calls for name in call.arguments}
    if "batch_size" not in {*construction.adjusted, *passed}:
        guesses.remove("batch_size")  # It was for another pipeline of the file.
    own = [each for each in interception.declarations if each.pipeline is pipeline]
    return LoadedPipeline(
        api,
        pipeline,
        tuple(name for call in resolution.calls for name in call.parameters.named),
        construction.adjusted,
        "".join(map(str, resolution.parts)),
        Origin(
            place=construction.place or _definition_place(target, file),
            setup=(*resolution.imports, *setup),
            unreachable=unreachable,
            others=tuple(resolution.others),
            stop_reason=file.stop_reason,
            has_own_tf=namespace.get("tf", sys.modules["tensorflow"]).__name__ != "tensorflow",
        ),
        next(iter(own), None),
    )


def load_as_written(target: PipelineTarget, settings: Settings) -> dict[str, Any]:
    """The file's global names, for running printed code as the user would."""
    interception = Interception(target, GuessLog(), _device_id(settings), as_written=True)
    return _run_file(target, settings, interception)[2]


def _device_id(settings: Settings) -> int | None:
    return 0 if settings.device == "gpu" else None


def _run_file(
    target: PipelineTarget, settings: Settings, interception: Interception
) -> tuple[Any, UserFile, dict[str, Any]]:
    api = load_subject(settings).api
    # The file may import NVIDIA's plugin, which cannot share a process with another.
    package = importlib.import_module(STOCK_MODULE.rpartition(".")[0])
    vars(package)["tf"] = sys.modules.setdefault(STOCK_MODULE, api)
    interception.install({api, sys.modules[STOCK_MODULE]})
    guesses = interception.guesses
    guesses.add(
        RUNNING_FILE, 'Move work that the pipeline does not need under `if __name__ == "__main__"`.'
    )
    file = UserFile(target, interception)
    namespace = file.load()
    guesses.remove(RUNNING_FILE)
    lines = [each.node.lineno for each in file.skipped]
    lines += target.notebook.omitted_lines if target.notebook else ()
    if lines:
        advice = "If the pipeline needs that code, do its work first, or move it into the function."
        guesses.add(
            SKIPPED_CODE, f"Code was not run, first at {target.place(min(lines))}.\n{advice}"
        )
    return api, file, namespace


def _parse_absl_flags(namespace: dict[str, Any]) -> tuple[str, ...]:
    """A script's `app.run(main)` would parse them."""
    flags = sys.modules.get("absl.flags")
    if not flags or flags.FLAGS.is_parsed():
        return ()
    kinds = (flags.FlagValues, flags.FlagHolder)
    if not any(value is flags or isinstance(value, kinds) for value in namespace.values()):
        return ()
    try:
        exec("\n".join(_PARSE_FLAGS), {})
    except flags.Error as error:
        raise InputError(
            f"{error}\nGive the file's flags as --script-args='--name value'."
        ) from None
    return _PARSE_FLAGS


def _find(resolution: Resolution, file: UserFile) -> Pipeline:
    target, namespace = resolution.target, resolution.namespace
    root = target.root
    if root in namespace:
        with resolution.interception.stopping(at_runs=False):
            return resolution.pipeline()
    if pipeline := file.declared.get(target.name):
        resolution.use_global(pipeline)
        return pipeline
    if any(root in each.binds for each in file.skipped):
        raise InputError(f"{root} depends on code that was not run: {file.stop_reason}")
    definitions = (ast.FunctionDef, ast.ClassDef)
    names = [each.node.name for each in file.statements if isinstance(each.node, definitions)]
    names += [n for n, v in namespace.items() if isinstance(v, Pipeline) or is_pipeline_def(v)]
    offer = f"; it has {join_truncated(list(dict.fromkeys(names)), 10)}" if names else ""
    raise InputError(f"{target.path} has no {root}{offer}")


def _definition_place(target: PipelineTarget, file: UserFile) -> str:
    lines = [each.node.lineno for each in file.statements if target.root in each.binds]
    return target.place(lines[-1]) if lines else str(target.path)


def _define_graph(pipeline: Pipeline, target: PipelineTarget) -> None:
    if getattr(pipeline, "_deserialized", False) or type(pipeline).__name__ == "_PipelineDebug":
        raise InputError(f"{target.name} is deserialized or in debug mode: no dataset takes that")
    if pipeline._py_graph_built:
        return
    try:
        pipeline._build_graph()
    except NotImplementedError:
        derived = [each.__name__ for each in type(pipeline).__subclasses__()]
        is_own = derived and type(pipeline) is not Pipeline
        advice = f"name a class derived from it: {join_truncated(derived)}" if is_own else ""
        raise InputError(
            f"{target.name} has no outputs: {advice or 'call set_outputs, or write define_graph'}"
        ) from None


def _pass_adjusted(resolution: Resolution, adjusted: dict[str, Any]) -> tuple[str, ...]:
    """Adds the adjusted arguments to the printed call, and returns those that it cannot take."""
    unreachable = []
    for name in [name for name in ("batch_size", "num_threads", "device_id") if name in adjusted]:
        for call in reversed(resolution.calls):
            named = name in call.parameters.named
            is_open = named and name != "device_id" and name not in call.arguments
            if is_open or (name in call.parameters.constructor and not named):
                call.arguments[name] = adjusted[name]
                break
        else:
            unreachable.append(name)
    return tuple(unreachable)
