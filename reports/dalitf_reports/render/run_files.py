"""Writes the result files of a run's folder."""

from collections.abc import Sequence
from pathlib import Path

from dalitf_reports.model.results import Run
from dalitf_reports.render.junit import render_junit
from dalitf_reports.storage.files import read_bytes, write_atomically
from dalitf_reports.storage.inputs import RunFile
from dalitf_reports.storage.results import (
    JUNIT_NAME,
    LOG_NAME,
    RESULTS_LIMIT,
    RESULTS_NAME,
    encode_run,
)
from dalitf_reports.text import first_line


def write_results(folder: Path, run: Run) -> None:
    """Writes both files or neither: one alone could show a pass although the run fails."""
    write_atomically(folder / JUNIT_NAME, render_junit([run]))
    try:
        write_atomically(folder / RESULTS_NAME, encode_run(run))
    except OSError:
        (folder / JUNIT_NAME).unlink()
        raise


def merged_files(run: Run, shards: Sequence[RunFile]) -> dict[str, bytes]:
    """The files of the merged run's folder. `results.json` is last, so it is written last."""
    logs = [path.with_name(LOG_NAME) for path, _ in shards]
    log = b"".join(_log_with_heading(path) for path in dict.fromkeys(logs) if path.is_file())
    return {LOG_NAME: log, JUNIT_NAME: render_junit([run]), RESULTS_NAME: encode_run(run)}


def _log_with_heading(log: Path) -> bytes:
    return f"===== {first_line(str(log), 500)}\n".encode() + read_bytes(log, limit=RESULTS_LIMIT)
