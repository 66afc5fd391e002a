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
    tag = "cpython-" + "".join(venv.python_version.split(".")[:2])
    for source in site.rglob("*.py") if donors else ():
        _borrow(source.relative_to(site), site, donors, tag)
    # Some wheels hold files that are not valid Python, so the exit code says nothing.
    command: list[str | Path] = [venv.python, "-m", "compileall", "-qq", "-j0", site]
    with Path(os.devnull).open("wb") as nowhere:
        call(command, inside(venv.prefix), output=nowhere)


def _borrow(source: Path, site: Path, donors: list[Path], tag: str) -> None:
    """uv links equal files to one copy, whose bytecode therefore fits every environment."""
    compiled = source.parent / "__pycache__" / f"{source.stem}.{tag}.pyc"
    for place, donor in enumerate(donors):
        with contextlib.suppress(OSError):
            if (donor / source).samefile(site / source):
                (site / compiled).parent.mkdir(exist_ok=True)
                (site / compiled).hardlink_to(donor / compiled)
                donors.insert(0, donors.pop(place))  # It is likely to have the next file too.
                return
