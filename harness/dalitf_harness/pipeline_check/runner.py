"""Runs each step in a child process, because the pipeline or the plugin may abort or hang."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from dalitf_harness.config.settings import Settings
from dalitf_harness.isolation.child_process import CallFailed, call_once
from dalitf_harness.pipeline_check.declaration import declaration_of
from dalitf_harness.pipeline_check.standalone_run import StandaloneRun, run_standalone
from dalitf_harness.pipeline_check.target import PipelineTarget
from dalitf_harness.pipeline_check.through_plugin import PluginRun

T = TypeVar("T")
_STEP_LIMIT = 60.0


@dataclass(frozen=True)
class PipelineRunner:
    target: PipelineTarget
    settings: Settings
    steps: int

    def with_arguments(self, arguments: dict[str, Any]) -> "PipelineRunner":
        return replace(
            self, target=replace(self.target, arguments=self.target.arguments | arguments)
        )

    def call(self, function: Callable[..., T], *args: object) -> T:
        return call_once(function, *args, limit=_STEP_LIMIT, scale=self.settings.timeout_scale)

    def run_standalone(self) -> StandaloneRun:
        return self.call(run_standalone, self.target, self.settings, self.steps)

    def through_plugin(self, surveyed: StandaloneRun) -> PluginRun:
        return PluginRun(self.target, self.settings, declaration_of(surveyed))

    def evidence(self, failure: CallFailed) -> str:
        """The message without DALI's native stack, and the user's line that raised it."""
        message = str(failure).partition("\nStacktrace (")[0].partition("\nC++ context:")[0]
        own = f'"{self.target.path.absolute()}"'
        places = [line for line in failure.outcome.stack.splitlines() if own in line]
        return "\n".join(line for line in [*message.splitlines(), *places[:1]] if line.strip())
