"""Runs programs that import NVIDIA's plugin on the reference, or explains why both cannot load."""

import os
import sys
from importlib.machinery import PathFinder
from types import ModuleType

from dalitf_reference.startup.sitecustomize import FOLDER, AliasImporter

CONFLICT = (
    "NVIDIA's plugin and the reference plugin (dalitf_reference) register the same ops, so they "
    "cannot share a process. To run code that imports NVIDIA's plugin on the reference, start it "
    "with `python -m dalitf_reference`, or call `dalitf_reference.replace_nvidia_plugin()` first"
)


def replace_nvidia_plugin() -> None:
    """Makes ``nvidia.dali.plugin.tf`` resolve to the reference, here and in new child processes."""
    if not any(type(finder) is AliasImporter for finder in sys.meta_path):
        sys.meta_path.insert(0, AliasImporter())
    replace_in_new_processes()


def replace_in_new_processes() -> None:
    search_path = os.environ.get("PYTHONPATH")
    folders = search_path.split(os.pathsep) if search_path else []
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys([FOLDER, *folders]))


def refuse_nvidia_plugin() -> None:
    """Makes a later import of NVIDIA's plugin raise a clear error, unless it is replaced."""
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _RefusingImporter())


class _RefusingImporter(AliasImporter):
    def exec_module(self, module: ModuleType) -> None:
        raise ImportError(f"Cannot import {module.__name__}. {CONFLICT}", name=module.__name__)
