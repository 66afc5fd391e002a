"""Drives the real command on the toy suite."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

DALITF = [sys.executable, "-m", "dalitf_harness"]


@dataclass
class Toy:
    suite: Path
    folder: Path

    @property
    def out(self):
        return self.folder / "out"

    def environment(self, plan=""):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        ours = {"PATH": path, "PYTHONPATH": str(self.suite), "TOY": plan, "TOY_FOLDER": self.folder}
        return os.environ | ours

    def start(self, command, plan="", **options):
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.environment(plan),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def command(self, *arguments):
        return [*DALITF, "run", "--plugin", "toy_subject", "--out", "out", *arguments]

    def execute(self, command, plan="", **options):
        process = self.start(command, plan, **options)
        self.output = process.communicate(timeout=300)[0]
        return process.returncode

    def run(self, plan="", *arguments, **options):
        return self.execute(self.command(*arguments), plan, **options)

    def start_hanging(self, *arguments):
        """A run that has some results, and now hangs in a check."""
        process = self.start(self.command("--timeout-scale=1000", *arguments), "9=hang")
        wait_until(lambda: (self.folder / "hanging").exists())
        wait_until(lambda: '"passed"' in (self.out / "journal.jsonl").read_text())
        return process

    @property
    def report(self):
        return json.loads((self.out / "results.json").read_text())

    @property
    def results(self):
        return {result["id"]: result for result in self.report["results"]}

    def ids(self, status):
        return {name for name, result in self.results.items() if result["status"] == status}

    def survivors(self):
        return [
            process
            for process in psutil.process_iter(["environ"])
            if (process.info["environ"] or {}).get("TOY_FOLDER") == str(self.folder)
        ]


def in_namespace(setup, command):
    """`command` after the shell line `setup`, whose mounts and settings only it can see."""
    return ["unshare", "-rm", "sh", "-c", f'{setup} && exec "$@"', "sh", *command]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
