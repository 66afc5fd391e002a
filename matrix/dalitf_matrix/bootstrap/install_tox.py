"""Installs tox into `.tools/` with the standard library alone, and then runs it."""

import os
import sys
from pathlib import Path
from typing import NoReturn

from dalitf_matrix.bootstrap.pythons import MissingPythonError, ensure_python, needed_pythons
from dalitf_matrix.bootstrap.tools import ensure_tool

TOX = "tox>=4.50,<5"


def main(root: str, arguments: list[str]) -> NoReturn:
    tools = Path(root, ".tools")
    try:
        pythons = [ensure_python(version, tools) for version in needed_pythons(arguments)]
        python = ensure_tox(tools)
    except MissingPythonError as error:
        print(f"toxw: {error}", file=sys.stderr)
        sys.exit(3)
    except (OSError, ValueError) as error:
        print(f"toxw: could not set up tox: {error}", file=sys.stderr)
        sys.exit(3)
    except KeyboardInterrupt:
        sys.exit(3)
    folders = (str(found.parent) for found in pythons)
    os.environ["PATH"] = os.pathsep.join([os.environ.get("PATH", os.defpath), *folders])
    os.chdir(root)
    os.execv(python, [str(python), "-I", "-m", "tox", *arguments])


def ensure_tox(tools: Path) -> Path:
    return ensure_tool(tools, "tox", TOX)
