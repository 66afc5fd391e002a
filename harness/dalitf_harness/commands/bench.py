"""`dalitf bench`: times a plugin against a baseline and against DALI alone."""

import argparse
import os
import sys
from pathlib import Path

from msgspec.structs import replace

from dalitf_harness.config.options import (
    TOOL_OPTIONS,
    add_options,
    plugin_name,
    positive,
    tool_settings,
    word,
)
from dalitf_harness.config.settings import Settings
from dalitf_harness.diagnosis.load_failures import explain_load_failure
from dalitf_harness.isolation.child_process import CallFailed
from dalitf_harness.subject.preflight import prepare_frameworks
from dalitf_harness.terminal.console import open_console
from dalitf_harness.workloads.tasks import TASKS
from dalitf_reports.errors import InputError
from dalitf_reports.model.benchmark import Benchmark
from dalitf_reports.storage.benchmarks import BENCH_NAME, encode_benchmark
from dalitf_reports.storage.output import write_files
from dalitf_reports.text import printable

_MAX_ROUNDS = 1000
_MAX_SECONDS = 600


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_options(add, TOOL_OPTIONS)
    add(
        "--baseline",
        metavar="P",
        help="the plugin to compare with, or none (default: nvidia, unless that is the subject)",
    )
    add(
        "--only",
        nargs="+",
        action="extend",
        type=word,
        choices=TASKS,
        metavar="WORKLOAD",
        help=f"some of: {', '.join(TASKS)}",
    )
    add("--rounds", type=positive(int), default=9, metavar="N", help="default: %(default)s")
    add(
        "--seconds",
        type=positive(float),
        default=0.3,
        metavar="X",
        help="the slowest candidate's time in one round (default: %(default)s)",
    )
    add("--out", type=Path, default=Path("dalitf-results/bench"), metavar="DIR", help="%(default)s")


def execute(args: argparse.Namespace) -> int:
    subject = tool_settings(args)
    baseline = _baseline(args.baseline, subject)
    if args.rounds > _MAX_ROUNDS or args.seconds > _MAX_SECONDS:
        raise InputError(f"--rounds is at most {_MAX_ROUNDS}, and --seconds {_MAX_SECONDS}")
    write_files(args.out, {})
    if not os.access(args.out, os.W_OK):
        raise InputError(f"--out {args.out}: cannot be written to")
    if problem := prepare_frameworks(subject):
        print(f"dalitf: {problem}", file=sys.stderr)
        return 3
    from dalitf_harness.bench.session import measure  # It imports TensorFlow.

    console = open_console()
    try:
        benchmark = measure(
            subject,
            baseline,
            [task for name, task in TASKS.items() if name in (args.only or TASKS)],
            rounds=args.rounds,
            seconds=args.seconds,
            say=lambda text: console.print(printable(text)),
            save=lambda so_far: write_files(args.out, {BENCH_NAME: encode_benchmark(so_far)}),
        )
    except CallFailed as failure:
        console.print(
            printable(f"The plugin does not load: {explain_load_failure(failure.outcome, subject)}")
        )
        return 1
    console.print(printable(f"\nResults: {args.out / BENCH_NAME}"))
    return _exit_code(benchmark, baseline_required=bool(baseline and args.baseline))


def _baseline(name: str | None, subject: Settings) -> Settings | None:
    if name is None:
        name = "none" if subject.is_installed_stock else "nvidia"
    if word(name) == "none":
        return None
    plugin = plugin_name(name)
    if plugin is None:
        raise InputError(f"--baseline {name!r} is not nvidia, reference, none or a module name")
    return replace(subject, plugin=plugin, plugin_dir=None)


def _exit_code(benchmark: Benchmark, *, baseline_required: bool) -> int:
    workloads = benchmark.workloads
    if any(each.timing("floor") and not each.timing("subject") for each in workloads):
        return 1
    is_incomplete = any(each.note for each in workloads) or (
        baseline_required and not benchmark.baseline
    )
    return 3 if is_incomplete else 0
