"""Captures a limited amount of a child's output."""

import os


class Capture:
    """Reads a pipe, and keeps `kept` bytes of its start and of its end."""

    def __init__(self, descriptor: int, kept: int = 3000) -> None:
        os.set_blocking(descriptor, False)
        self.descriptor = descriptor
        self.is_open = True
        self._kept = kept
        self._head = self._tail = b""
        self._size = 0

    @property
    def text(self) -> str:
        dropped = self._size - len(self._head) - len(self._tail)
        gap = f"\n[{dropped} bytes left out]\n".encode() if dropped else b""
        return (self._head + gap + self._tail).decode(errors="backslashreplace")

    def read(self) -> None:
        try:
            data = os.read(self.descriptor, 1 << 20)
        except BlockingIOError:
            return
        self.is_open = bool(data)
        self._size += len(data)
        room = self._kept - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-self._kept :]

    def take(self) -> str:
        """The text so far, which is then forgotten."""
        self.read()
        text = self.text
        self._head = self._tail = b""
        self._size = 0
        return text
