"""The console that the commands print to."""

from rich.console import Console

from dalitf_harness.terminal.stdout import discard_stdout
from dalitf_reports.model.cells import build_name
from dalitf_reports.model.results import Environment
from dalitf_reports.text import printable


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """A closed pipe, as with `| head`, must not end the run."""
        self.quiet = True
        discard_stdout()


def open_console() -> Console:
    return _Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def environment_heading(environment: Environment) -> str:
    plugin = environment.plugin
    subject = plugin.label or plugin.directory or f"{build_name(environment)} {plugin.version}"
    return printable(
        f"Plugin {subject.strip()}, TensorFlow {environment.tensorflow or 'absent'}, "
        f"DALI {environment.dali or 'absent'}, Python {environment.python}"
    )
