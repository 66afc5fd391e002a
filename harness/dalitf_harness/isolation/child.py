"""The parent's side: forks a child, sends it jobs, and reports each result, crash or hang."""

import gc
import os
import select
import signal
import socket
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from dalitf_harness.isolation import child_main
from dalitf_harness.isolation.capture import Capture
from dalitf_harness.isolation.clock import TICK, Clock
from dalitf_harness.isolation.messages import Channel, JobResult, Note, SiblingJob


class Child:
    """A fork of this process. It is stopped after any job that does not pass.

    `run_errand` runs a `SiblingJob` that the child asks for.
    """

    def __init__(self, run_errand: Callable[[SiblingJob], JobResult]) -> None:
        self._run_sibling_job = run_errand
        parent_end, child_end = socket.socketpair()
        reader, writer = os.pipe()
        self._stacks = os.memfd_create("stacks")
        gc.freeze()  # The collector would otherwise copy every page of the parent.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            self.pid = os.fork()
        if self.pid == 0:
            parent_end.close()
            os.close(reader)
            child_main.serve(Channel(child_end), writer, self._stacks)
        child_end.close()
        os.close(writer)
        self._channel = Channel(parent_end)
        self._capture = Capture(reader)
        self._note = Note("")
        self.is_alive = True

    def run(self, job: bytes, limit: float) -> JobResult:
        self._note = Note("")
        self._send(job)
        result = self._wait(limit)
        output = self._capture.take()
        if result.status == "passed":
            return result
        self.stop()
        return replace(
            result, output=result.output + output, script=result.script or self._note.script
        )

    def send_signal(self, number: signal.Signals) -> None:
        """Signal the child and the processes that it started, once it has run a job."""
        if self.is_alive:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, number)

    def stop(self) -> None:
        if not self.is_alive:
            return
        self.is_alive = False
        for kill in (os.killpg, os.kill):
            with suppress(ProcessLookupError):
                kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        self._channel.socket.close()
        os.close(self._capture.descriptor)
        os.close(self._stacks)

    def _send(self, message: object) -> None:
        with suppress(ConnectionError):  # `_wait` reports how the child died.
            self._channel.send(message)

    def _wait(self, limit: float) -> JobResult:
        clock = Clock(self.pid)
        while True:
            exited = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            has_data = self._read_available(
                0 if exited else TICK if self._channel.is_open else 0.005
            )
            while message := self._channel.pop():
                if isinstance(message, JobResult):
                    return message
                if isinstance(message, Note):
                    self._note = message
                elif isinstance(message, SiblingJob):
                    self._send(self._run_sibling_job(message))
                clock.restart()
            if exited and not has_data:
                return self._with_note(self._crash(exited))
            if clock.read() > limit:
                return self._with_note(self._timeout(limit))

    def _read_available(self, seconds: float) -> bool:
        """Read the channel and the output. Returns whether the channel had data."""
        sources: dict[int, Channel | Capture] = {
            self._channel.socket.fileno(): self._channel,
            self._capture.descriptor: self._capture,
        }
        poll = select.poll()
        for descriptor, source in sources.items():
            if source.is_open:
                poll.register(descriptor, select.POLLIN)
        ready = [sources[descriptor] for descriptor, _ in poll.poll(seconds * 1000)]
        for source in ready:
            source.read()
        return self._channel in ready

    def _crash(self, exited: os.waitid_result) -> JobResult:
        output = self._capture.take()
        if exited.si_code == os.CLD_EXITED:
            name, message = "", f"the process exited with status {exited.si_status} before the end"
        else:
            name = {s.value: s.name for s in signal.Signals}.get(exited.si_status, "a signal")
            message = f"the process died of {name}"
        lines = child_main.NOISE.sub("", output).splitlines()
        if last_lines := [line.strip() for line in lines if line.strip()][-6:]:
            message += ", after printing:\n" + child_main.message_text("\n".join(last_lines), 1200)
        return JobResult("crashed", message, self._read_stacks(), name, output)

    def _timeout(self, limit: float) -> JobResult:
        os.kill(self.pid, child_main.STACK_SIGNAL)
        for _ in range(20):
            time.sleep(0.02)
            if os.fstat(self._stacks).st_size:
                break
        message = f"hung: no end within the limit of {limit:.3g} s (see --timeout-scale)"
        return JobResult("timeout", message, self._read_stacks())

    def _with_note(self, result: JobResult) -> JobResult:
        note = self._note.text
        return replace(result, message=f"{result.message}\n{note}", note=note) if note else result

    def _read_stacks(self) -> str:
        lines = os.pread(self._stacks, 1 << 16, 0).decode(errors="replace").splitlines()
        kept = [
            line.strip()
            for line in lines
            if line.startswith("  File") and not child_main.HARNESS_FRAMES.search(line)
        ]
        return child_main.message_text("\n".join(kept))
