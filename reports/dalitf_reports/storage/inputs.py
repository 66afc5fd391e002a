"""Finding the runs and benchmarks among the files and folders that a user names."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, get_args

from msgspec.structs import replace

from dalitf_reports.errors import InputError
from dalitf_reports.model.benchmark import Benchmark
from dalitf_reports.model.results import Run, Verdict
from dalitf_reports.model.verdict import decide
from dalitf_reports.storage.benchmarks import BENCH_NAME, decode_benchmark
from dalitf_reports.storage.results import (
    JOURNAL_NAME,
    RESULTS_NAME,
    decode_run,
    is_journal,
    load_run,
    read_unpacked,
    run_file,
    top_level_keys,
)
from dalitf_reports.text import printable

_EARLIER_RUN = "previous"
_OWN_NAMES = (RESULTS_NAME, f"{RESULTS_NAME}.gz", JOURNAL_NAME)


class RunFile(NamedTuple):
    path: Path
    run: Run


@dataclass
class Inputs:
    """`remarks` tell the user what was left out or corrected."""

    found: list[RunFile] = field(default_factory=list)
    benchmarks: list[Benchmark] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def runs(self) -> list[Run]:
        return [run for _, run in self.found]

    def print_remarks(self) -> None:
        for remark in self.remarks:
            print(f"dalitf: {printable(remark)}", file=sys.stderr)


def read_inputs(paths: Iterable[Path]) -> Inputs:
    """Each path is a results file, a journal, a benchmark, a run's folder or a folder of those."""
    inputs = Inputs()
    for item in each_input(paths, inputs.remarks):
        if isinstance(item, Benchmark):
            inputs.benchmarks.append(item)
        else:
            inputs.found.append(item)
    return inputs


def each_input(paths: Iterable[Path], remarks: list[str]) -> Iterator[RunFile | Benchmark]:
    """As `read_inputs`, but reads one file at a time."""
    for path in paths:
        is_empty = True
        for file in _walk(path, set()) if path.is_dir() else [path]:
            if item := _read(file, remarks, named=file == path):
                is_empty = False
                yield item
        if is_empty:
            raise InputError(f"{path}: holds no {RESULTS_NAME}, journal or benchmark")


def read_runs(paths: Iterable[Path]) -> Inputs:
    """As `read_inputs`, for a command that needs at least one run."""
    paths = list(paths)
    inputs = read_inputs(paths)
    if not inputs.found:
        raise InputError(f"{', '.join(map(str, paths))}: holds a benchmark, but no run")
    return inputs


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    if folder.resolve() in visited:
        return
    visited.add(folder.resolve())
    try:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
        if folder / "pyvenv.cfg" in entries:
            return
        own = run_file(folder)
    except OSError as error:
        raise InputError(f"{folder}: cannot be read: {error.strerror}") from None
    for entry in entries:
        if entry.is_dir():
            if entry.name != _EARLIER_RUN:
                yield from _walk(entry, visited)
        elif entry.name in _OWN_NAMES:
            if entry == own:
                yield entry
        elif is_journal(entry) or entry.name.lower().endswith((".json", ".json.gz")):
            yield entry


def _read(path: Path, remarks: list[str], *, named: bool) -> RunFile | Benchmark | None:
    if is_journal(path):
        return RunFile(path, load_run(path))
    data = read_unpacked(path)
    keys = top_level_keys(data, str(path))
    if path.name == BENCH_NAME or "bench_version" in (keys or ()):
        return decode_benchmark(data, str(path))
    if named or path.name in _OWN_NAMES or keys is None or keys & {"schema_version", "verdict"}:
        return RunFile(path, _with_true_verdict(decode_run(data, str(path)), path, remarks))
    remarks.append(f"{path}: left out: it is neither a run nor a benchmark")
    return None


def _with_true_verdict(run: Run, path: Path, remarks: list[str]) -> Run:
    """Lowers a stored verdict that is better than its results allow."""
    computed = decide(run.results, run.waivers, subset=run.subset, problem=run.problem)
    worst_first = get_args(Verdict)
    if worst_first.index(computed) >= worst_first.index(run.verdict):
        return run
    remarks.append(f"{path}: says {run.verdict}, but its results give {computed}")
    return replace(run, verdict=computed)
