"""The `dalitf` command. Only the chosen subcommand is imported, and none imports TensorFlow."""

import argparse
import errno
import importlib
import io
import sys
from collections.abc import Sequence

from dalitf_harness.config.suite import SUITE_VERSION
from dalitf_harness.terminal.stdout import discard_stdout
from dalitf_reports.errors import InputError
from dalitf_reports.text import first_line, printable

COMMANDS = {
    "run": "run the checks on a plugin and give a verdict",
    "doctor": "say why the plugin does not load or cannot use the GPU",
    "check": "try your own pipeline through the plugin",
    "requirements": "list the requirements and their checks",
    "matrix": "list, install and run cells of the version matrix",
    "nightly": "plan, run and judge a night of CI",
    "merge": "join the shards of one run",
    "report": "render runs as HTML, Markdown, JUnit and a badge",
    "diff": "compare two runs, and exit 1 on a regression",
    "bundle": "pack runs into a submission",
    "verify": "check a submission",
    "bench": "time a plugin against a baseline and against DALI alone",
}
EXIT_CODES = """exit codes:
  0  success
  1  not conformant, a regression, or a fault was found
  2  wrong usage or an unreadable input
  3  incomplete: some checks could not run"""
_IMPOSSIBLE_PATH = (errno.ENAMETOOLONG, errno.ELOOP, errno.ENOTDIR, errno.EACCES)


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A subject's text must not fail an ASCII log.
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="dalitf",
        description="Does this build of DALI's TensorFlow plugin keep its contract?",
        epilog=EXIT_CODES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"dalitf {SUITE_VERSION}")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if arguments[:1] == [name]:
            command = importlib.import_module(f"dalitf_harness.commands.{name}")
            command.configure(subparser)
            subparser.set_defaults(execute=command.execute, argv=arguments)
    args = parser.parse_args(arguments)
    try:
        code = int(args.execute(args))
        sys.stdout.flush()
        return code
    except BrokenPipeError:
        discard_stdout()
        return 3
    except InputError as error:
        print(f"dalitf: {printable(str(error))}", file=sys.stderr)
        return 2
    except OSError as error:
        if error.errno not in _IMPOSSIBLE_PATH:
            raise
        print(f"dalitf: {first_line(str(error.filename), 80)}: {error.strerror}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("dalitf: interrupted", file=sys.stderr)
        return 3
