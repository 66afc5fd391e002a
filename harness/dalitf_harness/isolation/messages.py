"""The messages between a child and its parent.

Jobs and their values stay pickled in the parent: unpickling a tensor would start TensorFlow's
runtime there, and that runtime does not work in a forked process.
"""

import os
import pickle
import socket
from dataclasses import dataclass

from dalitf_reports.model.results import Status

_HEADER = 8
_PACKET_BYTES = 1 << 15
# Both ends have the same mark, because one is a fork of the other.
_MARK = os.urandom(16)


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
    """One end of a packet socket that carries pickled messages.

    A subject may write to the socket by mistake, so a packet without the mark is dropped.
    """

    def __init__(self, end: socket.socket) -> None:
        self.socket = end
        self.is_open = True
        self._buffer = bytearray()

    def send(self, message: object) -> None:
        data = pickle.dumps(message)
        data = len(data).to_bytes(_HEADER, "big") + data
        for start in range(0, len(data), _PACKET_BYTES):
            self.socket.sendall(_MARK + data[start : start + _PACKET_BYTES])

    def read(self) -> None:
        try:
            packet = self.socket.recv(len(_MARK) + _PACKET_BYTES)
        except ConnectionError:
            packet = b""
        self.is_open = bool(packet)
        if packet.startswith(_MARK):
            self._buffer += packet[len(_MARK) :]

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
