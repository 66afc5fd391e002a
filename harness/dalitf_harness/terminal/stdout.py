"""Handles a closed pipe on stdout."""

import os
import sys


def discard_stdout() -> None:
    """Without this, Python's last flush fails too, and changes the exit code to 120."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
