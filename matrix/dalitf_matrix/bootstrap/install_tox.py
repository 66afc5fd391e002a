"""Installs tox into `.tools/` with the standard library alone, and then runs it."""

import fcntl
import os
import ssl
import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from typing import NoReturn

from dalitf_matrix.bootstrap.pip_download import download_pip
from dalitf_matrix.pip_settings import pip_settings

TOX = "tox>=4.50,<5"


def main(root: str, arguments: list[str]) -> NoReturn:
    try:
        python = ensure_tox(Path(root, ".tools"))
    except (OSError, ValueError) as error:
        print(f"toxw: could not set up tox: {error}", file=sys.stderr)
        sys.exit(3)
    except KeyboardInterrupt:
        sys.exit(3)
    os.chdir(root)
    os.execv(python, [str(python), "-I", "-m", "tox", *arguments])


def ensure_tox(tools: Path) -> Path:
    prefix = tools / "tox"
    python, stamp = prefix / "bin/python", prefix / "ready"
    wanted = f"{TOX} on {Path(sys.executable).resolve()} {sys.version}"
    tools.mkdir(exist_ok=True)
    with (tools / ".tox.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (python.exists() and stamp.exists() and stamp.read_text() == wanted):
            print(f"toxw: installing tox into {prefix}", file=sys.stderr, flush=True)
            venv.create(prefix, clear=True, symlinks=True)
            _install_tox(python)
            stamp.write_text(wanted)
    return python


def _install_tox(python: Path) -> None:
    settings = pip_settings(os.environ)
    # An older pip reads neither SSL_CERT_FILE nor the system's certificates.
    certificates = settings.get("cert") or ssl.get_default_verify_paths().cafile
    options = ["--quiet", "--disable-pip-version-check", "--no-user"]
    options += [f"--cert={certificates}"] if certificates else []
    with tempfile.TemporaryDirectory() as scratch:
        # Debian ships ensurepip apart from Python, in python3-venv.
        if subprocess.run([python, "-I", "-m", "ensurepip"], capture_output=True).returncode:
            pip = [str(download_pip(settings, Path(scratch)) / "pip")]
        else:
            pip = ["-m", "pip"]
        if subprocess.run([python, "-I", *pip, "install", *options, TOX]).returncode:
            raise OSError("pip failed, as it says above")
