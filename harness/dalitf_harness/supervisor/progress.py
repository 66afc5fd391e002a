"""Shows a run's progress: a bar on a terminal, and plain lines in a log."""

import time
from types import TracebackType

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from dalitf_reports.storage.journal import Event, Finished, Probed, Stopped
from dalitf_reports.text import first_line, pluralize

_LINE_SECONDS = 20.0


class ProgressDisplay:
    def __init__(self, console: Console, total: int, *, with_bar: bool = True) -> None:
        self._console = console
        self._total = total
        self._done = 0
        self._is_probed = self._is_stopped = False
        self._last_line = time.monotonic()
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            console=console,
            transient=True,
            disable=not (with_bar and console.is_terminal),
            refresh_per_second=4,
        )
        self._task = self._bar.add_task("loading the plugin", total=total)

    def __enter__(self) -> "ProgressDisplay":
        self._console.print(f"Running {pluralize(self._total, 'check')}")
        self._bar.start()
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def show(self, event: Event) -> None:
        if isinstance(event, Stopped):
            self._is_stopped = True
        elif isinstance(event, Probed) and not self._is_probed:
            self._is_probed = True
            self._bar.update(self._task, description="checking")
        elif isinstance(event, Finished):
            self._done += 1
            self._bar.advance(self._task)
            result = event.result
            if result.unwaived_failure and result.level != "INFO" and not self._is_stopped:
                line = f"{result.status:8}{result.level:7}{result.id}: {result.message}"
                self._console.print(first_line(line, 240), style="red")
            if not self._console.is_terminal and time.monotonic() > self._last_line + _LINE_SECONDS:
                self._last_line = time.monotonic()
                self._console.print(f"{self._done} of {self._total} done")
