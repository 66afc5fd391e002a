"""`dalitf check`"""

import argparse
import sys

from dalitf_harness.config.options import TOOL_OPTIONS, add_options, positive, tool_settings
from dalitf_harness.diagnosis.findings import print_findings
from dalitf_harness.pipeline_check.target import read_target
from dalitf_harness.subject.preflight import prepare_frameworks
from dalitf_harness.terminal.console import open_console
from dalitf_reports.errors import InputError

_MAX_STEPS = 10_000


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "target",
        metavar="FILE:PIPELINE",
        help="a script or notebook, and in it a Pipeline or the function or class that makes one",
    )
    add(
        "--arg",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an argument: a Python literal, or else text. NAME:=CODE evaluates code in the file",
    )
    add(
        "--script-args",
        default="",
        metavar="WORDS",
        help="the command line for a file that reads one, as in --script-args='--data images'",
    )
    add(
        "--steps",
        type=positive(int),
        default=10,
        metavar="N",
        help="batches to compare (default: 10)",
    )
    add_options(add, TOOL_OPTIONS)


def execute(args: argparse.Namespace) -> int:
    settings = tool_settings(args)
    target = read_target(args.target, args.arg, args.script_args)
    if args.steps > _MAX_STEPS:
        raise InputError(f"--steps is at most {_MAX_STEPS}")
    if problem := prepare_frameworks(settings):
        print(f"dalitf: {problem}", file=sys.stderr)
        return 3
    # These import TensorFlow.
    from dalitf_harness.pipeline_check.runner import PipelineRunner
    from dalitf_harness.pipeline_check.steps import check_pipeline

    return print_findings(
        open_console(), check_pipeline(PipelineRunner(target, settings, args.steps))
    )
