"""The messages between a child and its parent.

Jobs and their values stay pickled in the parent: unpickling a tensor would start TensorFlow's
runtime there, and that runtime does not work in a forked process.
"""

import pickle
import socket
from dataclasses import dataclass

from dalitf_reports.model.results import Status

_HEADER = 8


@dataclass(frozen=True)
class JobResult:
    """How a job ended. `error_type` is the class name of the exception that failed it.

    `kind` is that of `Result`. `note` is the text of the last `Note` before a crash or a hang.
    `script` is the script of the last `Note` before any failure.
    """

    status: Status
    message: str = ""
    stack: str = ""
    signal: str = ""
    output: str = ""
    value: bytes = b""
    error_type: str = ""
    kind: str = ""
    note: str = ""
    script: str = ""


@dataclass(frozen=True)
class Note:
    """What the child is about to try. It restarts the clock, and is quoted if the child dies."""

    text: str
    script: str = ""


@dataclass(frozen=True)
class SiblingJob:
    """A job for a sibling process, which shares nothing with the child that asks."""

    job: bytes
    with_subject: bool


class Channel:
    """One end of a socket that carries pickled messages."""

    def __init__(self, end: socket.socket) -> None:
        self.socket = end
        self.is_open = True
        self._buffer = bytearray()

    def send(self, message: object) -> None:
        data = pickle.dumps(message)
        self.socket.sendall(len(data).to_bytes(_HEADER, "big") + data)

    def read(self) -> None:
        try:
            data = self.socket.recv(1 << 20)
        except ConnectionError:
            data = b""
        self.is_open = bool(data)
        self._buffer += data

    def pop(self) -> object | None:
        """The next message, if all of it has been read."""
        end = _HEADER + int.from_bytes(self._buffer[:_HEADER], "big")
        if len(self._buffer) < end:
            return None
        message: object = pickle.loads(self._buffer[_HEADER:end])
        del self._buffer[:end]
        return message

    def receive(self) -> object:
        while (message := self.pop()) is None:
            if not self.is_open:
                raise EOFError("the parent process is gone")
            self.read()
        return message
