"""Keeps the Python names of earlier releases importable. `old_names.txt` lists them.

It uses only the standard library, because `toxw` imports it before anything is installed.
"""

import importlib
import sys
from collections import defaultdict
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

_MODULES: dict[str, str] = {}
_NAMES: dict[str, dict[str, str]] = defaultdict(dict)


def install() -> None:
    table = Path(__file__).with_name("old_names.txt").read_text(encoding="utf-8")
    for line in table.splitlines():
        if line and not line.startswith("#"):
            old, new = line.split()
            module, _, name = old.partition(":")
            if name:
                _NAMES[module][name] = new
            else:
                _MODULES[module] = new
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        # A module that became a package is still there, and only its contents have moved.
        if name in _MODULES and not _MODULES[name].startswith(f"{name}."):
            return ModuleSpec(name, _MovedModuleLoader())  # type: ignore[arg-type]
        if name in _MODULES or name in _NAMES:
            for finder in sys.meta_path:
                if finder is not self and (spec := finder.find_spec(name, path, target)):
                    spec.loader = _ExistingModuleLoader(spec.loader)  # type: ignore[assignment]
                    return spec
        return None


class _MovedModuleLoader:
    """Makes the old path an alias of the new module."""

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, placeholder: ModuleType) -> None:
        old = placeholder.__name__
        module = sys.modules[old] = importlib.import_module(_MODULES[old])
        _add_old_names(module, old)

    def get_code(self, old: str) -> CodeType:
        """For `python -m`."""
        run = f"import runpy; runpy.run_module({_MODULES[old]!r}, None, '__main__', True)"
        return compile(run, old, "exec")


class _ExistingModuleLoader:
    """Loads a module as usual, and then adds its old names."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        _add_old_names(module, module.__name__)


def _add_old_names(module: ModuleType, old: str) -> None:
    """Each is looked up on first use, so that current code imports nothing more."""
    home, renamed = _MODULES.get(old, old), _NAMES[old]

    def look_up(name: str) -> Any:
        if name in renamed:
            other, _, new = renamed[name].rpartition(":")
            return getattr(importlib.import_module(other or home), new)
        if name == "__all__":
            names = [*vars(importlib.import_module(home)), *renamed]
            return [each for each in names if each[0] != "_" and "." not in each]
        if home != module.__name__ and name[0] != "_":
            return getattr(importlib.import_module(home), name)
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    vars(module)["__getattr__"] = look_up
    for name, new in renamed.items():
        class_name, _, method = name.partition(".")
        if method:
            owner = getattr(module, class_name)
            setattr(owner, method, getattr(owner, new))
