"""A copy of the subject's loader in a folder of libraries that a check chooses."""

import importlib.util
import shutil
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import tensorflow as tf

from dalitf_harness import context
from dalitf_harness.subject.mapped_files import mapped_files

_MAJOR, _MINOR = map(int, tf.__version__.split(".")[:2])
CURRENT = "libdali_tf_current.so"
EXACT = f"libdali_tf_{_MAJOR}_{_MINOR}.so"
# They sort on both sides of the exact version, and each has a part of its name.
OTHERS = tuple(
    f"libdali_tf_{major}_{minor}.so"
    for major, minor in (
        (_MAJOR - 1, _MINOR),
        (_MAJOR, _MINOR // 10),
        (_MAJOR, _MINOR - 1),
        (_MAJOR, _MINOR + 1),
        (_MAJOR + 1, _MINOR),
    )
)


def lay_out(folder: Path, good: Iterable[str] = (), broken: Iterable[str] = ()) -> Path:
    """Copies the loader to `folder`, with copies of the library and files that do not load."""
    subject = context.current().subject
    assert subject.loader is not None, "the subject has no loader"
    assert subject.library is not None, "the subject's loader mapped no library"
    folder.mkdir(parents=True, exist_ok=True)
    for name in good:
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(subject.library, folder / name)
    for name in broken:
        (folder / name).write_bytes(b"This is no shared library. " * 9)
    return Path(shutil.copyfile(str(subject.loader.__file__), folder / "loader_copy.py"))


def import_copy(loader: Path) -> Any:
    spec = importlib.util.spec_from_file_location(loader.stem, loader)
    assert spec is not None
    assert spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    try:
        spec.loader.exec_module(module)
    finally:
        del sys.modules[spec.name]
    return module


def expect_ops(module: Any) -> None:
    missing = [
        name for name in ("dali", "dali_dataset") if not callable(getattr(module, name, None))
    ]
    assert not missing, f"expected the module of the ops, got {module!r}, which lacks {missing}"


def libraries_in_use(folder: Path) -> list[str]:
    return sorted(path.name for path in mapped_files() if folder.resolve() in path.parents)


def libraries_loaded_by(loader: Path) -> list[str]:
    """The libraries that the copy loads, in a process that has no plugin yet."""
    return context.current().in_new_process(partial(_load, loader), with_subject=False)


def _load(loader: Path) -> list[str]:
    expect_ops(import_copy(loader).load_dali_tf_plugin())
    return libraries_in_use(loader.parent)
