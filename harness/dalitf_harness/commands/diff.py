"""`dalitf diff`"""

import argparse
from pathlib import Path

from dalitf_reports.compare.diff import compare_all
from dalitf_reports.render.diff import render_diff, render_diff_markdown
from dalitf_reports.storage.inputs import read_runs

_LISTED = 25


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", type=Path, help="a run, or a folder of runs")
    parser.add_argument("new", metavar="NEW", type=Path, help="the same; runs are paired by cell")
    parser.add_argument("--markdown", action="store_true", help="print Markdown for a step summary")
    parser.add_argument(
        "--all", action="store_true", help=f"list every change, and not {_LISTED} of each kind"
    )


def execute(args: argparse.Namespace) -> int:
    old, new = read_runs([args.old]), read_runs([args.new])
    old.print_remarks()
    new.print_remarks()
    comparisons = compare_all(old.found, new.found)
    render = render_diff_markdown if args.markdown else render_diff
    print(render(comparisons, None if args.all else _LISTED), end="")
    return int(any(comparison.regressed for comparison in comparisons))
