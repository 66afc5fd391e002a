"""A live bar on a terminal, and plain lines in a log."""

import time
from types import TracebackType

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from dalitf_harness.stdout import discard_stdout
from dalitf_reports.journal import Event, Finished, Probed, Stopped
from dalitf_reports.model import Environment
from dalitf_reports.text import counted, headline, printable

_LINE_SECONDS = 20.0


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """A reader that has left, such as `head`, must not end the run."""
        self.quiet = True
        discard_stdout()


def open_console() -> Console:
    return _Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def heading(environment: Environment) -> str:
    plugin = environment.plugin
    subject = plugin.directory or f"{plugin.name} {plugin.version}".strip()
    return printable(
        f"Plugin {subject}, TensorFlow {environment.tensorflow or 'absent'}, "
        f"DALI {environment.dali or 'absent'}, Python {environment.python}"
    )


class Ticker:
    def __init__(self, console: Console, total: int) -> None:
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
            disable=not console.is_terminal,
            refresh_per_second=4,
        )
        self._task = self._bar.add_task("loading the plugin", total=total)

    def __enter__(self) -> "Ticker":
        self._console.print(f"Running {counted(self._total, 'check')}")
        self._bar.start()
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._console.is_terminal:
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
            if result.unwaived_failure and not self._is_stopped:
                line = f"{result.status:8}{result.level:7}{result.id}: {result.message}"
                self._console.print(headline(line, 240), style="red")
            if not self._console.is_terminal and time.monotonic() > self._last_line + _LINE_SECONDS:
                self._last_line = time.monotonic()
                self._console.print(f"{self._done} of {self._total} done")
