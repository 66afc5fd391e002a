"""Runs a whole benchmark: identifies the plugins, and times each workload."""

from collections.abc import Callable, Sequence
from datetime import datetime, timezone
from pathlib import Path

from msgspec.structs import replace

from dalitf_harness.bench.rounds import Candidate, time_workload
from dalitf_harness.bench.table import lines_of, strategy_line
from dalitf_harness.config.settings import Settings
from dalitf_harness.isolation.child_process import CallFailed
from dalitf_harness.subject.environment import describe_machine, with_imported_versions
from dalitf_harness.subject.preflight import identify_subject
from dalitf_harness.terminal.console import environment_heading
from dalitf_harness.workloads.tasks import STRATEGIES, Task
from dalitf_reports.model.benchmark import BENCH_FORMAT, Benchmark
from dalitf_reports.text import first_line


def measure(
    subject: Settings,
    baseline: Settings | None,
    tasks: Sequence[Task],
    *,
    rounds: int,
    seconds: float,
    say: Callable[[str], None],
    save: Callable[[Benchmark], None] = lambda _: None,
) -> Benchmark:
    """Times the tasks, and calls `save` with the results so far after each.

    Raises CallFailed if the subject does not load. A baseline that does not load is skipped.
    """
    started = datetime.now(timezone.utc).isoformat(timespec="seconds")
    environment = with_imported_versions(describe_machine(subject))
    environment = replace(environment, plugin=identify_subject(subject))
    candidates = [Candidate("subject", _name(subject), subject)]
    baseline_plugin = None
    if baseline:
        try:
            baseline_plugin = identify_subject(baseline)
            candidates.append(Candidate("baseline", _name(baseline), baseline))
        except CallFailed as failure:
            note = f"No baseline: {baseline.plugin} does not load: {first_line(str(failure))}"
            environment = replace(environment, notes=(*environment.notes, note))
    say("\n".join([environment_heading(environment), *environment.notes]))
    say(f"Time per batch on the {subject.device.upper()}: the median of {rounds} rounds (spread)")
    benchmark = Benchmark(
        bench_version=BENCH_FORMAT,
        device=subject.device,
        started=started,
        environment=environment,
        baseline=baseline_plugin,
        workloads=(),
    )
    for task in tasks:
        workload = time_workload(task, candidates, subject, rounds, seconds)
        benchmark = replace(benchmark, workloads=(*benchmark.workloads, workload))
        save(benchmark)
        say("\n".join(["", *lines_of(workload)]))
        if task.consumer in STRATEGIES and (line := strategy_line(benchmark.workloads)):
            say(line)
    return benchmark


def _name(settings: Settings) -> str:
    return f"{Path(settings.plugin_dir).name}/" if settings.plugin_dir else settings.plugin
