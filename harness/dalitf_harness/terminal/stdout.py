"""Handles a closed pipe on stdout."""

import os
import sys


def discard_stdout() -> None:
    """Send stdout to /dev/null. Otherwise Python's last flush fails, and the exit code is 120."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
