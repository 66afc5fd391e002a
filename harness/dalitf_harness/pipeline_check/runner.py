"""Runs each step in a child process, because the pipeline or the plugin may abort or hang."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, TypeVar

from dalitf_harness.config.settings import Settings
from dalitf_harness.isolation.child_process import CallFailed, call_once
from dalitf_harness.pipeline_check.declaration import declaration_of
from dalitf_harness.pipeline_check.guesses import GuessLog, StandaloneFailed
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
        return self.with_target(arguments=self.target.arguments | arguments)

    def with_target(self, **changes: Any) -> "PipelineRunner":
        return replace(self, target=replace(self.target, **changes))

    def call(self, function: Callable[..., T], *args: object) -> T:
        return call_once(function, *args, limit=_STEP_LIMIT, scale=self.settings.timeout_scale)

    def run_standalone(self) -> StandaloneRun:
        """Raises `StandaloneFailed`."""
        with NamedTemporaryFile(prefix="dalitf-") as file:
            log = Path(file.name)
            try:
                return self.call(run_standalone, self.target, self.settings, self.steps, log)
            except CallFailed as failure:
                raise StandaloneFailed(failure.outcome, GuessLog(log).entries) from None

    def through_plugin(self, surveyed: StandaloneRun) -> PluginRun:
        return PluginRun(self.target, self.settings, declaration_of(surveyed))

    def evidence(self, failure: CallFailed) -> str:
        """The message without DALI's native stack, and the user's line that raised it."""
        message = str(failure).partition("\nStacktrace (")[0].partition("\nC++ context:")[0]
        frame = f'File "{re.escape(self.target.filename)}", line (\\d+) in (.*)'
        frames = re.findall(frame, failure.outcome.stack)
        places = [f"at {self.target.place(int(line))}, in {name}" for line, name in frames]
        return "\n".join(line for line in [*message.splitlines(), *places[:1]] if line.strip())
