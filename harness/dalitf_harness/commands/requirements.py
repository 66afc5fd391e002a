"""`dalitf requirements`"""

import argparse
import textwrap

import msgspec

from dalitf_harness.config.options import word
from dalitf_harness.config.selection import select
from dalitf_harness.config.suite import manifest
from dalitf_harness.terminal.console import open_console


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="areas, requirements or checks")
    parser.add_argument("--checks", action="store_true", help="also list each one's checks")
    parser.add_argument("--format", type=word, choices=("text", "json"), default="text")


def execute(args: argparse.Namespace) -> int:
    checks: dict[str, list[str]] = {}
    for check in select(manifest().checks, args.names):
        checks.setdefault(check.requirement, []).append(check.id)
    chosen = [requirement for requirement in manifest().requirements if requirement.id in checks]
    console = open_console()
    if args.format == "json":
        listed = [
            {**msgspec.to_builtins(r), "basis": r.basis, "links": r.links, "checks": checks[r.id]}
            for r in chosen
        ]
        console.print(msgspec.json.format(msgspec.json.encode(listed)).decode())
        return 0
    for requirement in chosen:
        label = f"{requirement.id:11}{requirement.level:7}"
        margin = " " * len(label)
        width = max(console.width, 60)
        lines = textwrap.wrap(
            requirement.statement, width, initial_indent=label, subsequent_indent=margin
        )
        sources = (f"Basis: {requirement.basis}", *requirement.links)
        lines += [margin + source for source in sources]
        lines += [margin + check_id for check_id in checks[requirement.id] if args.checks]
        console.print("\n".join(lines))
    return 0
