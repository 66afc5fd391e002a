"""`dalitf matrix`: list, install and run cells of the version matrix."""

import argparse
import signal
import sys
import tempfile
from pathlib import Path
from typing import Any

from dalitf_harness.config.suite import SUITE_VERSION
from dalitf_matrix import summary
from dalitf_matrix.cell import DEVICES, Cell, tidy
from dalitf_matrix.cross_version_checkpoint import has_checkpoint_step, read_checkpoint_steps
from dalitf_matrix.installer import Installer
from dalitf_matrix.runner import each_cell
from dalitf_matrix.selection import select
from dalitf_matrix.steps import Steps
from dalitf_matrix.suite_source import SuiteSource, find_suite
from dalitf_matrix.table import SHIPPED_TABLE, read_table
from dalitf_reports.errors import InputError
from dalitf_reports.storage.files import user_path, write_atomically

_ACTIONS = {
    "list": "show the chosen cells",
    "install": "make their environments",
    "run": "install them and run the suite; options after `--` go to `dalitf run`",
    "checkpoints": "only restore each TensorFlow's checkpoint under the next",
}
_CHOICES = {
    "device": ("|".join(DEVICES), "default without CELL: cpu"),
    "plugin": ("NAME", "nvidia, reference or your package's module; default without CELL: nvidia"),
    "tensorflow": ("VERSION", "any version, or `nightly`"),
    "dali": ("VERSION", "any version, or `nightly`"),
    "python": ("VERSION", "another Python than the table's"),
    "plugin_package": ("PATH", "your own plugin: a wheel, a source archive or a source folder"),
    "plugin_dir": ("DIR", "your own plugin: a folder that holds a libdali_tf*.so"),
    "label": ("NAME", "your name for the build, shown in reports and in the attestation"),
}
_SET_BY_CELL = ("--plugin", "--plugin-dir", "--device", "--out")


class _ActionParser(argparse.ArgumentParser):
    """Keeps what follows `--` apart, where argparse would take it for more cells."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> tuple[Any, list[str]]:
        cut = args.index("--") if "--" in args else len(args)
        self.set_defaults(arguments=args[cut + 1 :])
        return super().parse_known_args(args[:cut], namespace)


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(
        dest="action", metavar="ACTION", required=True, parser_class=_ActionParser
    )
    for action, purpose in _ACTIONS.items():
        subparser = actions.add_parser(action, help=purpose, description=purpose)
        _add_selection(subparser)
        if action == "list":
            subparser.add_argument("--json", action="store_true", help="one line, for CI")
        else:
            _add_work(subparser, action)


def execute(args: argparse.Namespace) -> int:
    cells = _chosen_cells(args)
    if args.action == "list":
        print(summary.cells_as_json(cells) if args.json else summary.cells_as_text(cells))
        return 0
    for path in filter(None, (args.envs, args.out, args.suite)):
        user_path(str(path))
    on_sigterm = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            suite = SuiteSource(find_suite(args.suite, Path(scratch)), args.extra)
            outcomes = _work(args, cells, suite)
    except OSError as error:
        print(f"dalitf: the matrix cannot continue: {error}", file=sys.stderr)
        return 3
    finally:
        signal.signal(signal.SIGTERM, on_sigterm)
    if len(outcomes) > 1 or outcomes[0].handover:
        print(f"\n{summary.results_as_text(outcomes)}")
    if any(outcome.handover for outcome in outcomes):
        table = summary.checkpoint_steps_as_markdown(read_checkpoint_steps(args.out).values())
        write_atomically(args.out / "checkpoints.md", table.encode())
    code = summary.overall_exit_code(outcomes)
    restored = any(each.handover and each.handover.status == "restored" for each in outcomes)
    if args.action == "checkpoints" and not code and not restored:
        print("dalitf: no checkpoint was restored under a later TensorFlow", file=sys.stderr)
        return 3
    return code


def _work(
    args: argparse.Namespace, cells: list[Cell], suite: SuiteSource
) -> list[summary.CellResult]:
    for directory in (args.envs, args.out):
        if directory.exists() and not directory.is_dir():
            raise InputError(f"{directory}: is not a directory")
    args.envs.mkdir(parents=True, exist_ok=True)
    installer = Installer(
        args.envs.resolve(), suite, here=args.here, freeing=args.free, retry_builds=args.again
    )
    steps = Steps(
        installer=installer,
        out=args.out,
        suite_version=SUITE_VERSION,
        arguments=tuple(args.arguments),
        again=args.again,
        checkpoints=args.checkpoints,
    )
    step = {"install": steps.install, "run": steps.run, "checkpoints": steps.checkpoint}
    return each_cell(cells, step[args.action], installer if args.free else None)


def _chosen_cells(args: argparse.Namespace) -> list[Cell]:
    if args.arguments and args.action != "run":
        raise InputError("only `dalitf matrix run` takes options after `--`")
    if taken := [each for each in args.arguments if each.partition("=")[0] in _SET_BY_CELL]:
        raise InputError(f"{taken[0]} is an option of the matrix: give it before `--`")
    given = {key: getattr(args, key) for key in _CHOICES if getattr(args, key) is not None}
    choices = {key: tidy(key, value, Path.cwd()) for key, value in given.items()}
    cells = select(read_table(args.table), args.cells, choices)
    if args.action == "checkpoints" and not (cells := list(filter(has_checkpoint_step, cells))):
        raise InputError("the checkpoint step needs CPU cells whose plugin is a package")
    if getattr(args, "here", False) and (len(cells) > 1 or sys.prefix == sys.base_prefix):
        raise InputError("--here takes one cell, and has to run in a virtual environment")
    return cells


def _add_selection(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("which cells")
    group.add_argument("cells", nargs="*", metavar="CELL", help="a name, or a pattern with *")
    group.add_argument("--table", type=Path, default=SHIPPED_TABLE, metavar="FILE", help="your own")
    for key, (metavar, purpose) in _CHOICES.items():
        group.add_argument(f"--{key.replace('_', '-')}", metavar=metavar, help=purpose)


def _add_work(parser: argparse.ArgumentParser, action: str) -> None:
    add = parser.add_argument
    parser.set_defaults(here=False, free=False, checkpoints=True)
    for option, default, what in (
        ("--envs", ".dalitf-cells", "environments"),
        ("--out", "dalitf-results", "results, a folder per cell"),
    ):
        add(option, type=Path, default=default, metavar="DIR", help=f"{what} (default: {default})")
    add("--again", action="store_true", help="keep no earlier result or failed build")
    add("--suite", type=Path, metavar="PATH", help="install this checkout or wheel of the suite")
    add("--extra", default="", metavar="NAME", help="install this extra of the suite too")
    if action == "install":
        add("--here", action="store_true", help="fill the running virtual environment")
    else:
        add("--free", action="store_true", help="delete environments and downloads when done")
    if action == "run":
        add(
            "--no-checkpoints",
            dest="checkpoints",
            action="store_false",
            help="skip the checkpoint step",
        )
