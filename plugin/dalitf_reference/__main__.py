"""``python -m dalitf_reference train.py``: runs an unchanged program on the reference plugin."""

import os
import sys

from dalitf_reference.drop_in import replace_in_new_processes

_USAGE = """usage: python -m dalitf_reference (SCRIPT | -m MODULE | -c CODE) [ARGUMENT ...]

Runs Python with these arguments. In it and in its child processes, nvidia.dali.plugin.tf is the
reference plugin."""


def _main() -> None:
    arguments = sys.argv[1:]
    if not arguments or arguments[0] in ("-h", "--help"):
        print(_USAGE, file=sys.stdout if arguments else sys.stderr)
        sys.exit(0 if arguments else 2)
    if sys.flags.ignore_environment or sys.flags.no_site:
        sys.exit(
            "dalitf_reference: Python's options -E, -I and -S would leave NVIDIA's plugin in use"
        )
    replace_in_new_processes()
    # The options that this interpreter got, such as -u, without `-m dalitf_reference`.
    *options, module = sys.orig_argv[1 : -len(arguments)]
    options = options[:-1] if module == __package__ else options
    os.execv(sys.executable, [sys.executable, *options, *arguments])


if __name__ == "__main__":
    _main()
