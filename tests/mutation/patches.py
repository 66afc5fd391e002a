"""Mutants of the reference: a copy of its package, with some text of its C++ or Python replaced."""

import runpy
import shutil
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from dalitf_reports.errors import InputError
from mutation.build_runner import Build
from mutation.mutants import Mutant, register

# Found, not imported: the import would load the faultless library into this process.
REFERENCE = Path(find_spec("dalitf_reference").origin).parent


@dataclass(frozen=True, kw_only=True)
class Patched(Mutant):
    """Each edit is a file, a text that occurs once in it, and the text to put in its place."""

    edits: tuple[tuple[str, str, str], ...]
    base = "reference"

    def patched_files(self):
        files = {}
        for file, old, new in self.edits:
            text = files.get(file) or (REFERENCE / file).read_text()
            if (count := text.count(old)) != 1:
                raise InputError(f"{self.name}: {file} must hold {old!r} once, not {count} times")
            files[file] = text.replace(old, new)
        return files

    def build(self, folder):
        package = folder / REFERENCE.name
        shutil.copytree(REFERENCE, package, ignore=shutil.ignore_patterns("__pycache__"))
        for file, text in self.patched_files().items():
            (package / file).write_text(text)
        _compile(REFERENCE, package)
        return Build("reference", str(folder), waivers=self.waivers)


def patch(name, area, fault, *edits, **options):
    register(Patched(name=name, area=area, fault=fault, blind=False, edits=edits, **options))


def _compile(*packages):
    """Into the builder's cache, and now, so that no check's time limit has to cover it."""
    builder = runpy.run_path(str(REFERENCE / "builder.py"))
    try:
        for package in packages:
            builder["cached_library"](package / "native")
    except builder["BuildError"] as error:
        raise InputError(str(error)) from error
