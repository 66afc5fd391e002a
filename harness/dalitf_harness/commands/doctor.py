"""`dalitf doctor`"""

import argparse
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from dalitf_harness.config.options import TOOL_OPTIONS, add_options, tool_settings
from dalitf_harness.diagnosis.findings import Finding, print_findings
from dalitf_harness.doctor.diagnose import diagnose
from dalitf_harness.host.gpus import installed_gpus
from dalitf_harness.terminal.console import open_console


def configure(parser: argparse.ArgumentParser) -> None:
    help_text = (
        "gpu requires a GPU, and cpu ignores it (default: check the GPU if the host has one)"
    )
    device = {**TOOL_OPTIONS["device"], "help": help_text}
    add_options(parser.add_argument, {**TOOL_OPTIONS, "device": device})


def execute(args: argparse.Namespace) -> int:
    settings = tool_settings(args)
    notes = []
    if args.device is None:
        if installed_gpus()[0] or Path("/dev/nvidiactl").exists():
            settings = replace(settings, device="gpu")
        else:
            advice = "Without one, the pipeline and the dataset both need device_id=None."
            notes.append(Finding("note", "this host shows no NVIDIA GPU", advice))
    return print_findings(open_console(), chain(diagnose(settings), notes))
