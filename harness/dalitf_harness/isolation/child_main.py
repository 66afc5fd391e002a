"""The child's side: runs one job after another, and sends back each result."""

import errno
import fcntl
import gc
import os
import pickle
import re
import resource
import stat
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn, TypeVar

from dalitf_harness.isolation import crash_handler
from dalitf_harness.isolation.messages import Channel, JobResult, Note, SiblingJob
from dalitf_harness.isolation.processes import die_with_parent
from dalitf_reports.text import printable, truncate_middle

T = TypeVar("T")
CHANNEL_CLOSED = 97  # The exit status of a child that can no longer reach its parent.
_MESSAGE_LIMIT = 4000
_OBJECTS_PER_COLLECTION = 50_000  # Each job ends with a collection, so few need one sooner.
HARNESS_FRAMES = re.compile(r"/(_?pytest|pluggy|hypothesis|dalitf_harness|xdist|execnet)/|<frozen ")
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
_run_sibling_job: Callable[[SiblingJob], object] | None = None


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
    if _run_sibling_job is None:
        raise RuntimeError("only a forked child has siblings")
    result = _run_sibling_job(SiblingJob(pickle.dumps(job), with_subject))
    assert isinstance(result, JobResult)
    if result.status != "passed":
        raise SiblingEnded(result)
    value: T = pickle.loads(result.value)
    return value


def start_siblings_with(run: Callable[[SiblingJob], object]) -> None:
    global _run_sibling_job
    _run_sibling_job = run


def serve(link: Channel, output: int, stacks: int) -> NoReturn:
    """The main loop of a child. `output` and `stacks` are descriptors that the parent reads."""
    global _channel

    def ask_parent(job: SiblingJob) -> object:
        link.send(job)
        return link.receive()

    status = 1
    try:
        _channel = link
        start_siblings_with(ask_parent)
        _detach(output, kept=(link.socket.fileno(), stacks))
        crash_handler.install(stacks)
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        gc.enable()
        status = CHANNEL_CLOSED
        pid = os.getpid()
        while isinstance(job := link.receive(), bytes):
            result = run_job(job)
            if os.getpid() == pid:
                link.send(result)
    finally:
        os._exit(status)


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


def _detach(output: int, kept: tuple[int, ...]) -> None:
    die_with_parent()
    os.setsid()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for descriptor in (1, 2):
        os.dup2(output, descriptor)
    sys.stdout = sys.stderr = os.fdopen(2, "w", 1, errors="backslashreplace", closefd=False)
    # Replaced and not closed: the parent's objects still hold these numbers, and may close them.
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, 0)
    for descriptor in set(map(int, os.listdir("/proc/self/fd"))) - {0, 1, 2, null, *kept}:  # noqa: PTH208
        with suppress(OSError):
            if _reaches_parent(descriptor):
                os.dup2(null, descriptor, inheritable=False)
    os.close(null)


def _reaches_parent(descriptor: int) -> bool:
    """False for what an imported library may still need: a device, or a file that it reads."""
    mode = os.fstat(descriptor).st_mode
    if stat.S_ISREG(mode):
        return fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY
    return os.isatty(descriptor) or not stat.S_ISCHR(mode)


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
