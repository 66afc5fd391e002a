"""Writes a run's events to its journal, and adds them up."""

import time
from collections.abc import Callable
from pathlib import Path

from dalitf_reports.model.results import Problem, Run
from dalitf_reports.storage.journal import Event, Opened, RunBuilder, Stopped, encode_event
from dalitf_reports.storage.results import JOURNAL_NAME
from dalitf_reports.text import printable

Watcher = Callable[[Event], Problem | None]


class Recorder:
    """`watch` sees each event, and can stop the run by returning a problem."""

    def __init__(self, opened: Opened, folder: Path, watch: Watcher) -> None:
        self._started = time.monotonic()
        self._builder = RunBuilder(opened)
        self._journal = folder / JOURNAL_NAME
        self._watch = watch
        self.must_stop = False

    def add(self, event: Event) -> None:
        self._builder.add(event)
        try:
            with self._journal.open("wb" if isinstance(event, Opened) else "ab") as journal:
                journal.write(encode_event(event))
        except OSError as error:
            message = f"the run could not write its files: {error.strerror} ({self._journal})"
            self.stop(Problem("interrupted", message))
        if problem := self._watch(event):
            self.stop(problem)

    def stop(self, problem: Problem) -> None:
        # The message may name a path that is not UTF-8, which the results cannot store.
        self._builder.add(Stopped(Problem(problem.kind, printable(problem.message))))
        self.must_stop = True

    def close(self) -> Run:
        return self._builder.close(time.monotonic() - self._started)
