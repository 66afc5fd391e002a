"""The parent's side: it forks a child, hands it jobs, and tells how each ended, come what may."""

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
    """A fork of this process. It is stopped after any job that does not pass."""

    def __init__(self, run_errand: Callable[[SiblingJob], JobResult]) -> None:
        self._run_sibling_job = run_errand
        ours, theirs = socket.socketpair()
        reader, writer = os.pipe()
        self._stacks = os.memfd_create("stacks")
        gc.freeze()  # The collector would otherwise copy every page of the parent.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            self._pid = os.fork()
        if self._pid == 0:
            ours.close()
            os.close(reader)
            child_main.serve(Channel(theirs), writer, self._stacks)
        theirs.close()
        os.close(writer)
        self._link = Channel(ours)
        self._capture = Capture(reader)
        self._note = ""
        self.is_alive = True

    def run(self, job: bytes, limit: float) -> JobResult:
        self._note = ""
        self._send(job)
        outcome = self._wait(limit)
        output = self._capture.take()
        if outcome.status == "passed":
            return outcome
        self.stop()
        return replace(outcome, output=outcome.output + output)

    def send_signal(self, number: signal.Signals) -> None:
        """Signal the child and the processes that it started, once it has run a job."""
        if self.is_alive:
            with suppress(ProcessLookupError):
                os.killpg(self._pid, number)

    def stop(self) -> None:
        if not self.is_alive:
            return
        self.is_alive = False
        for kill in (os.killpg, os.kill):
            with suppress(ProcessLookupError):
                kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
        self._link.socket.close()
        os.close(self._capture.descriptor)
        os.close(self._stacks)

    def _send(self, message: object) -> None:
        with suppress(ConnectionError):  # The wait that follows finds out how it died.
            self._link.send(message)

    def _wait(self, limit: float) -> JobResult:
        clock = Clock(self._pid)
        while True:
            death = os.waitid(os.P_PID, self._pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            heard = self._listen(0 if death else TICK if self._link.is_open else 0.005)
            while message := self._link.pop():
                if isinstance(message, JobResult):
                    return message
                if isinstance(message, Note):
                    self._note = message.text
                elif isinstance(message, SiblingJob):
                    self._send(self._run_sibling_job(message))
                clock.restart()
            if death and not heard:
                return self._crash(death)
            if clock.read() > limit:
                return self._timeout(limit)

    def _listen(self, seconds: float) -> bool:
        """Read what has arrived, and say whether any of it was on the link."""
        sources: dict[int, Channel | Capture] = {
            self._link.socket.fileno(): self._link,
            self._capture.descriptor: self._capture,
        }
        poll = select.poll()
        for descriptor, source in sources.items():
            if source.is_open:
                poll.register(descriptor, select.POLLIN)
        ready = [sources[descriptor] for descriptor, _ in poll.poll(seconds * 1000)]
        for source in ready:
            source.read()
        return self._link in ready

    def _crash(self, death: os.waitid_result) -> JobResult:
        output = self._capture.take()
        if death.si_code == os.CLD_EXITED:
            name, message = "", f"the process exited with status {death.si_status} before the end"
        else:
            name = {s.value: s.name for s in signal.Signals}.get(death.si_status, "a signal")
            message = f"the process died of {name}"
        lines = child_main.NOISE.sub("", output).splitlines()
        if last_words := [line.strip() for line in lines if line.strip()][-6:]:
            message += ", after printing:\n" + child_main.message_text("\n".join(last_words), 1200)
        return JobResult("crashed", self._with_note(message), self._read_stacks(), name, output)

    def _timeout(self, limit: float) -> JobResult:
        os.kill(self._pid, child_main.STACK_SIGNAL)
        for _ in range(20):
            time.sleep(0.02)
            if os.fstat(self._stacks).st_size:
                break
        message = f"hung: no end within the limit of {limit:.3g} s (see --timeout-scale)"
        return JobResult("timeout", self._with_note(message), self._read_stacks())

    def _with_note(self, message: str) -> str:
        return f"{message}\n{self._note}" if self._note else message

    def _read_stacks(self) -> str:
        lines = os.pread(self._stacks, 1 << 16, 0).decode(errors="replace").splitlines()
        kept = [
            line.strip()
            for line in lines
            if line.startswith("  File") and not child_main.HARNESS_FRAMES.search(line)
        ]
        return child_main.message_text("\n".join(kept))
