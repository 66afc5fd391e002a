"""Running the user's pipeline in children, which it or the subject may abort or hang."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from dalitf_harness.isolation.remote import CallFailed, call_once
from dalitf_harness.settings import Settings
from dalitf_harness.trial.crossing import Crossing
from dalitf_harness.trial.declaration import declaration_of
from dalitf_harness.trial.survey import Survey, survey
from dalitf_harness.trial.target import Target

T = TypeVar("T")
_STEP_LIMIT = 60.0


@dataclass(frozen=True)
class Runner:
    target: Target
    settings: Settings
    steps: int

    def given(self, arguments: dict[str, Any]) -> "Runner":
        return replace(
            self, target=replace(self.target, arguments=self.target.arguments | arguments)
        )

    def call(self, function: Callable[..., T], *args: object) -> T:
        return call_once(function, *args, limit=_STEP_LIMIT, scale=self.settings.timeout_scale)

    def survey(self) -> Survey:
        return self.call(survey, self.target, self.settings, self.steps)

    def crossing(self, surveyed: Survey) -> Crossing:
        return Crossing(self.target, self.settings, declaration_of(surveyed))

    def evidence(self, failure: CallFailed) -> str:
        """The message without DALI's native stack, and where in the user's file it arose."""
        message = str(failure).partition("\nStacktrace (")[0].partition("\nC++ context:")[0]
        own = f'"{self.target.path.absolute()}"'
        places = [line for line in failure.outcome.stack.splitlines() if own in line]
        return "\n".join(line for line in [*message.splitlines(), *places[:1]] if line.strip())
