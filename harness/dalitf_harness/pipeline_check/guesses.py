"""Records what `check` chose by itself, so that a failure after it is not called a fault."""

import json
from pathlib import Path

from dalitf_harness.isolation.child_process import CallFailed
from dalitf_harness.isolation.messages import JobResult

RUNNING_FILE = "<file>"
FED_INPUTS = "<inputs>"
SKIPPED_CODE = "<skipped>"


class GuessLog:
    """One sentence for each guess, by argument name. The file outlives a child that crashes."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self.entries: dict[str, str] = json.loads(path.read_text() or "{}") if path else {}

    def add(self, name: str, sentence: str) -> None:
        self.entries[name] = sentence
        self._save()

    def add_argument(self, name: str, value: object) -> None:
        self.add(name, f"{name}={value!r} is a guess. Give yours with --arg {name}=VALUE.")

    def remove(self, name: str) -> None:
        self.entries.pop(name, None)
        self._save()

    def _save(self) -> None:
        if self._path:
            self._path.write_text(json.dumps(self.entries))


class StandaloneFailed(CallFailed):
    """The pipeline did not run in DALI alone. `guesses` may be the cause."""

    def __init__(self, outcome: JobResult, guesses: dict[str, str]) -> None:
        super().__init__(outcome)
        self.guesses = guesses
