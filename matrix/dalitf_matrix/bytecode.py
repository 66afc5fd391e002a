"""Bytecode at install time: without it each import of TensorFlow takes twice as long or more."""

import contextlib
import os
from pathlib import Path

from dalitf_matrix.processes import call, inside
from dalitf_matrix.venv import Venv


def compile_bytecode(venv: Venv) -> None:
    site = venv.site_packages
    neighbours = venv.prefix.parent.glob(f"*/{site.relative_to(venv.prefix)}")
    donors = [donor for donor in neighbours if donor != site]
    for package in site.iterdir():
        for donor in donors:
            if _same_package(package, donor / package.name):
                _borrow(package, donor / package.name)
    # Some wheels hold files that are not valid Python, so the exit code says nothing.
    with Path(os.devnull).open("wb") as nowhere:
        call(
            [venv.python, "-m", "compileall", "-qq", "-j0", site],
            inside(venv.prefix),
            output=nowhere,
        )


def _same_package(package: Path, donor: Path) -> bool:
    """uv links equal packages to one copy, whose bytecode therefore fits them all."""
    sample = next(package.rglob("*.py"), None)
    if sample is None:
        return False
    twin = donor / sample.relative_to(package)
    return twin.exists() and twin.samefile(sample)


def _borrow(package: Path, donor: Path) -> None:
    for compiled in donor.rglob("__pycache__/*.pyc"):
        target = package / compiled.relative_to(donor)
        source = compiled.name.partition(".")[0] + ".py"
        with contextlib.suppress(OSError):
            if (target.parents[1] / source).samefile(compiled.parents[1] / source):
                target.parent.mkdir(exist_ok=True)
                target.hardlink_to(compiled)
