"""Drives the real command on real TensorFlow and DALI, with one import of them for all tests.

A server imports them and forks for each command line, as the commands do for their children.
"""

import importlib
import json
import os
import runpy
import subprocess
import sys
import sysconfig
import traceback
from dataclasses import dataclass
from functools import cache
from pathlib import Path

SUBJECTS = Path(__file__).with_name("subjects")


@dataclass
class Ended:
    code: int
    output: str


def dalitf(folder, *arguments, site=None, **variables):
    """`site` takes the place of site-packages for all that is not imported yet."""
    log = Path(folder, "output.txt")
    request = [str(folder), str(log), [str(word) for word in arguments], site, variables]
    print(json.dumps(request), file=_server().stdin, flush=True)
    return Ended(int(_server().stdout.readline()), log.read_text())


def python(folder, module, *arguments):
    """Like `python -m`, with TensorFlow and DALI already imported."""
    return dalitf(folder, "python", module, *arguments)


@cache
def _server():
    pipe = subprocess.PIPE
    environment = {**os.environ, "PYTHONPATH": str(SUBJECTS)}
    command = [sys.executable, "-c", f"import runpy; runpy.run_path({__file__!r})['serve']()"]
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment)


def serve():
    from dalitf_harness.cli import main
    from dalitf_harness.config.settings import Settings
    from dalitf_harness.config.suite import known_faults
    from dalitf_harness.subject.frameworks import import_frameworks

    import_frameworks(Settings())
    for command in ("bench", "check", "doctor"):
        importlib.import_module(f"dalitf_harness.commands.{command}")
    importlib.import_module("dalitf_harness.pipeline_check.steps")
    known_faults()
    for line in sys.stdin:
        folder, log, arguments, site, variables = json.loads(line)
        if pid := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
            continue
        os.chdir(folder)
        os.environ.update(variables)
        if site:
            sys.path[sys.path.index(sysconfig.get_path("platlib"))] = site
            sys.modules["nvidia"].__path__ = [f"{site}/nvidia"]
        output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        os.dup2(output, 1)
        os.dup2(output, 2)
        try:
            code = _run_module(*arguments[1:]) if arguments[0] == "python" else main(arguments)
        except SystemExit as refusal:
            code = refusal.code
        sys.stdout.flush()
        os._exit(code)
    os._exit(0)


def _run_module(name, *arguments):
    sys.argv[1:] = arguments
    try:
        runpy.run_module(name, run_name="__main__", alter_sys=True)
    except Exception:
        traceback.print_exc()
        return 1
    return 0
