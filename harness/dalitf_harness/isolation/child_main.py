"""The child's side: runs one job after another, and sends back each result."""

import errno
import faulthandler
import gc
import os
import pickle
import re
import resource
import signal
import sys
import traceback
import warnings
from collections.abc import Callable
from typing import NoReturn, TypeVar

from dalitf_harness.isolation.messages import Channel, JobResult, Note, SiblingJob
from dalitf_harness.isolation.processes import die_with_parent
from dalitf_reports.text import printable, truncate_middle

T = TypeVar("T")
STACK_SIGNAL = signal.SIGUSR1
_MESSAGE_LIMIT = 4000
HARNESS_FRAMES = re.compile(r"/(_pytest|pluggy|hypothesis|dalitf_harness|xdist|execnet)/|<frozen ")
# TensorFlow and DALI add long stack traces to their errors, which would hide the error itself.
NOISE = re.compile(
    r"\{\{function_node [^}]*\}\} ?"
    r"|Graph execution error:\s*"
    r"|Detected at node .* defined at .*\n(?:\n|  .*\n)*"
    r"|Original stack trace for .*(?:\n  .*)*"
    r"|Stacktrace \(\d+ entries\):\n|\[frame \d+\]: .*\n?"
    r"|\*\*\* Check failure stack trace: \*\*\*\n(?: +@ .*\n?)*"
)
_channel: Channel | None = None


class SiblingEnded(BaseException):
    """Gives a job the failure of its sibling process. A check's `except` does not catch it."""

    def __init__(self, outcome: JobResult) -> None:
        self.outcome = outcome


def message_text(text: str, limit: int = _MESSAGE_LIMIT) -> str:
    return printable(truncate_middle(text, limit))


def note(text: str, script: str = "") -> None:
    """Record the next step, for the message of a crash or a hang. The time limit restarts.

    `script` is a program that repeats the step. A failed result carries it uncut.
    """
    if _channel:
        _channel.send(Note(message_text(text, _MESSAGE_LIMIT // 2), printable(script)))


def in_sibling(job: Callable[[], T], *, with_subject: bool) -> T:
    """Run `job` in a new child of the same parent, and return its value."""
    if _channel is None:
        raise RuntimeError("only a forked child has siblings")
    _channel.send(SiblingJob(pickle.dumps(job), with_subject))
    result = _channel.receive()
    assert isinstance(result, JobResult)
    if result.status != "passed":
        raise SiblingEnded(result)
    value: T = pickle.loads(result.value)
    return value


def serve(link: Channel, output: int, stacks: int) -> NoReturn:
    """The main loop of a child. `output` and `stacks` are descriptors that the parent reads."""
    global _channel
    try:
        _channel = link
        _detach(output, stacks)
        pid = os.getpid()
        while isinstance(job := link.receive(), bytes):
            result = run_job(job)
            if os.getpid() == pid:
                link.send(result)
    finally:
        os._exit(1)


def run_job(job: bytes) -> JobResult:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            result = JobResult("passed", value=pickle.dumps(pickle.loads(job)()))
    except SiblingEnded as ended:
        result = ended.outcome
    except BaseException as error:
        result = _failure(error)
    # A destructor that crashes belongs to this job, not to the next.
    gc.collect()
    gc.freeze()
    return result


def _detach(output: int, stacks: int) -> None:
    die_with_parent()
    os.setsid()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor in (1, 2):
        os.dup2(output, descriptor)
    sys.stdout = sys.stderr = os.fdopen(output, "w", buffering=1, errors="backslashreplace")
    faulthandler.enable(stacks)
    faulthandler.register(STACK_SIGNAL, stacks)


def _failure(error: BaseException) -> JobResult:
    text = NOISE.sub("", str(error)).strip()
    if not (text and isinstance(error, AssertionError)):
        text = f"{type(error).__name__}: {text}"
    message = message_text("\n".join([text, *getattr(error, "__notes__", ())]))
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return JobResult("not_run", f"the disk is full: {message}")
    frames = [
        f'File "{frame.f_code.co_filename}", line {line} in {frame.f_code.co_name}'
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not HARNESS_FRAMES.search(frame.f_code.co_filename)
    ]
    stack = message_text("\n".join(frames[::-1]))
    return JobResult("failed", message, stack, error_type=type(error).__name__)
