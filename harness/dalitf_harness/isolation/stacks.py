"""Reads the stacks that `crash_handler` wrote, and formats them for a result."""

import re
import signal
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from dalitf_harness.isolation.child_main import HARNESS_FRAMES, message_text
from dalitf_harness.isolation.crash_handler import FATAL_SIGNALS
from dalitf_harness.isolation.native_symbols import function_at
from dalitf_reports.text import first_line

_SHOWN_FRAMES = 16
_NAME_LIMIT = 160
_HEADING = re.compile(rf"Fatal Python error: ({'|'.join(FATAL_SIGNALS)})")
_NATIVE_FRAME = re.compile(r"^native ([0-9a-f]+) (.*)$", re.MULTILINE)
_SIGNAL_RETURN = re.compile(r"lib(c|pthread)[.-]|linux-vdso")
_INTERPRETER = re.compile(r"(lib)?python")
_RUNTIME = re.compile(rf"lib(c|pthread|stdc\+\+|gcc_s)[.-]|{_INTERPRETER.pattern}")
_FATAL_LOGGING = re.compile(r"::LogMessage|::log_internal::")


class _Frame(NamedTuple):
    library: str
    offset: int

    @property
    def file_name(self) -> str:
        return Path(self.library).name

    def __str__(self) -> str:
        if not self.library:
            return "(an address outside any library)"
        name = first_line(function_at(self.library, self.offset), _NAME_LIMIT)
        return f"{name or '(no symbol)'} at {first_line(self.file_name)}+{self.offset:#x}"


def fatal_signal(dump: str) -> signal.Signals | None:
    """The signal of a crash that has begun."""
    found = _HEADING.search(dump)
    return FATAL_SIGNALS[found[1]] if found else None


def crash_site(dump: str) -> str:
    """The innermost native frame outside the runtimes and TensorFlow's logging, if any."""
    frames = (str(frame) for frame in _native_frames(dump) if not _RUNTIME.match(frame.file_name))
    return next((frame for frame in frames if not _FATAL_LOGGING.search(frame)), "")


def format_stacks(dump: str) -> str:
    python = [
        line.strip()
        for line in dump.splitlines()
        if line.startswith("  File") and not HARNESS_FRAMES.search(line)
    ]
    stacks = [message_text("\n".join(python))]
    if frames := _native_frames(dump)[:_SHOWN_FRAMES]:
        native = "\n".join(f"  {frame}" for frame in frames)
        stacks[:0] = ["Native stack, innermost first:", message_text(native), "Python stack:"]
    return "\n".join(stacks)


def _native_frames(dump: str) -> list[_Frame]:
    """From the instruction that crashed up to the interpreter, which the Python stack describes."""
    frames = [_Frame(path, int(offset, 16)) for offset, path in _NATIVE_FRAME.findall(dump)]
    # Each of the two signal handlers returns to the same address. The crash is below the second.
    handler_return = next((f for f in frames if _SIGNAL_RETURN.match(f.file_name)), None)
    places = [place for place, frame in enumerate(frames) if frame == handler_return]
    if len(places) < 2 or places[-1] == len(frames) - 1:
        return []
    crashed, *rest = frames[places[-1] + 1 :]
    # A caller's address is that of the instruction after its call.
    frames = [crashed, *(_Frame(frame.library, frame.offset - 1) for frame in rest)]
    # `abort` and an uncaught exception take several frames of the runtime. The last one is enough.
    runtime = list(takewhile(lambda frame: _RUNTIME.match(frame.file_name), frames))
    callers = takewhile(lambda f: not _INTERPRETER.match(f.file_name), frames[len(runtime) :])
    return [*runtime[-1:], *callers]
