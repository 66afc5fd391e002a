"""A whole benchmark: who can take part, and then each workload."""

from collections.abc import Callable, Sequence
from datetime import datetime, timezone
from pathlib import Path

from msgspec.structs import replace

from dalitf_harness.bench.race import Contender, race
from dalitf_harness.bench.table import lines_of
from dalitf_harness.bench.workloads import Task
from dalitf_harness.isolation.remote import CallFailed
from dalitf_harness.machine import describe_machine, with_imported_versions
from dalitf_harness.readiness import identified
from dalitf_harness.settings import Settings
from dalitf_harness.supervisor.progress import heading
from dalitf_reports.benchmark import BENCH_FORMAT, Benchmark
from dalitf_reports.text import headline


def measure(
    subject: Settings,
    baseline: Settings | None,
    tasks: Sequence[Task],
    *,
    rounds: int,
    seconds: float,
    say: Callable[[str], None],
) -> Benchmark:
    """Raises CallFailed if the subject does not load. A baseline that does not is left out."""
    started = datetime.now(timezone.utc).isoformat(timespec="seconds")
    environment = with_imported_versions(describe_machine(subject))
    environment = replace(environment, plugin=identified(subject))
    contenders = [Contender("subject", _name(subject), subject)]
    rival = None
    if baseline:
        try:
            rival = identified(baseline)
            contenders.append(Contender("baseline", _name(baseline), baseline))
        except CallFailed as failure:
            note = f"No baseline: {baseline.plugin} does not load: {headline(str(failure))}"
            environment = replace(environment, notes=(*environment.notes, note))
    say("\n".join([heading(environment), *environment.notes]))
    say(f"Time per batch on the {subject.device.upper()}: the median of {rounds} rounds (spread)")
    workloads = []
    for task in tasks:
        workloads.append(race(task, contenders, subject, rounds, seconds))
        say("\n".join(["", *lines_of(workloads[-1])]))
    return Benchmark(
        bench_version=BENCH_FORMAT,
        device=subject.device,
        started=started,
        environment=environment,
        baseline=rival,
        workloads=tuple(workloads),
    )


def _name(settings: Settings) -> str:
    return f"{Path(settings.plugin_dir).name}/" if settings.plugin_dir else settings.plugin
