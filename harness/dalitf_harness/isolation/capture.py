"""Captures a limited amount of a child's output."""

import os

_KEPT_AT_EACH_END = 3000


class Capture:
    """Reads a pipe, and keeps the start and the end of it."""

    def __init__(self, descriptor: int) -> None:
        os.set_blocking(descriptor, False)
        self.descriptor = descriptor
        self.is_open = True
        self._head = self._tail = b""
        self._size = 0

    def read(self) -> None:
        try:
            data = os.read(self.descriptor, 1 << 20)
        except BlockingIOError:
            return
        self.is_open = bool(data)
        self._size += len(data)
        room = _KEPT_AT_EACH_END - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-_KEPT_AT_EACH_END:]

    def take(self) -> str:
        self.read()
        dropped = self._size - len(self._head) - len(self._tail)
        gap = f"\n[{dropped} bytes left out]\n".encode() if dropped else b""
        text = (self._head + gap + self._tail).decode(errors="backslashreplace")
        self._head = self._tail = b""
        self._size = 0
        return text
