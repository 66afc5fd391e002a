"""Runs seeded Hypothesis properties. The harness is told each case before it runs."""

import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import hypothesis
from hypothesis import HealthCheck, Phase
from hypothesis.strategies import SearchStrategy

from dalitf_harness import context
from dalitf_harness.config.settings import Settings

T = TypeVar("T")
_SHRINKING_TRIES = 100

# Newer releases of Hypothesis mix in constants from whichever modules are imported, so `--only`
# would change the cases that a seed gives. They have no setting for this.
_PROVIDERS: Any = sys.modules.get("hypothesis.internal.conjecture.providers")
if hasattr(_PROVIDERS, "_get_local_constants") and hasattr(_PROVIDERS, "Constants"):
    _PROVIDERS._get_local_constants = _PROVIDERS.Constants


class ForAll:
    def __init__(self, settings: Settings) -> None:
        os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = str(context.current().scratch / "hypothesis")
        self.seed = settings.seed
        self._depth = settings.depth

    def settings(self, examples: int) -> hypothesis.settings:
        return hypothesis.settings(
            max_examples=round(examples * self._depth),
            phases=(Phase.generate, Phase.shrink),
            database=None,
            derandomize=False,
            deadline=None,
            suppress_health_check=list(HealthCheck),
            report_multiple_bugs=False,
            print_blob=False,
        )

    def __call__(self, cases: SearchStrategy[T], holds: Callable[[T], None], examples: int) -> None:
        """Calls `holds` on generated cases. Different cases must have different `repr`s."""
        failures: dict[str, Exception] = {}
        tries_left = _SHRINKING_TRIES

        @hypothesis.seed(self.seed)
        @self.settings(examples)
        @hypothesis.given(cases)
        def attempt(case: T) -> None:
            nonlocal tries_left
            name = repr(case)
            tries_left -= bool(failures)
            if name not in failures and tries_left > 0:
                context.note(f"Case: {name}")
                try:
                    holds(case)
                except hypothesis.errors.HypothesisException:
                    raise
                except Exception as error:
                    failures[name] = error
            if name in failures:
                raise _Falsified(name)

        try:
            attempt()
        except _Falsified as falsified:
            name, error = str(falsified), failures[str(falsified)]
            kind = "" if isinstance(error, AssertionError) else f"{type(error).__name__}: "
            shrunk = AssertionError(f"{kind}{error}\nCase: {name}")
            raise shrunk.with_traceback(error.__traceback__) from None


class _Falsified(Exception):
    pass
