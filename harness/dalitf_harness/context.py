"""What the harness offers to a check: the settings, the subject and new processes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from dalitf_harness.config.settings import Settings
from dalitf_harness.isolation.child_main import in_sibling, note
from dalitf_harness.subject.identity import require_same_build
from dalitf_harness.subject.loading import Subject, load_subject
from dalitf_reports.model.results import Plugin

__all__ = ["Context", "current", "enter", "note"]
T = TypeVar("T")


@dataclass
class Context:
    """`scratch` is a folder that this worker's children share. It is deleted after the run."""

    settings: Settings
    scratch: Path
    _subject: Subject | None = None
    # What the worker's probe found. Each process that loads the subject must find the same.
    build: Plugin | None = None

    @property
    def subject(self) -> Subject:
        if self._subject is None:
            subject = load_subject(self.settings)
            if self.build:
                require_same_build(subject, self.build)
            self._subject = subject
        return self._subject

    def in_new_process(self, job: Callable[[], T], *, with_subject: bool = True) -> T:
        """Run `job` in a process where no op has run. It and its value must be picklable."""
        return in_sibling(job, with_subject=with_subject)


_current: Context | None = None


def enter(context: Context) -> None:
    global _current
    _current = context


def current() -> Context:
    if _current is None:
        raise RuntimeError("the suite's pytest plugin is not running")
    return _current
