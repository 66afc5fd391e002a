"""Prints each line of a `names.txt` that no longer holds. It imports the reference plugin."""

import importlib
import sys
from functools import reduce
from pathlib import Path

from interface import parameters


def accepts(new, old):
    """Whether each call that fits the `old` parameters fits the `new` ones."""
    positional = [word.rstrip("=") for word in old[: old.index("*") if "*" in old else None]]
    return (
        [word.rstrip("=") for word in new[: len(positional)]] == positional
        and all(word in new or f"{word}=" in new for word in old if word != "*")
        and all(word in old for word in new if not word.endswith(("=", "*")))
    )


for line in Path(sys.argv[1]).read_text().splitlines():
    path, *old = line.split()
    module, _, name = path.partition(":")
    try:
        value = reduce(getattr, filter(None, name.split(".")), importlib.import_module(module))
    except (ImportError, AttributeError) as error:
        print(f"{path}: {error}")
    else:
        if old and not accepts(parameters(value), old):
            print(f"{path}: took ({' '.join(old)}), and takes ({' '.join(parameters(value))})")
