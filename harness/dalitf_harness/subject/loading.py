"""Loading the build under test, and finding out which native library it really mapped."""

import hashlib
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from dalitf_harness.config.settings import NAMED_SUBJECTS, STOCK_MODULE, Settings
from dalitf_harness.host.packages import installed_version
from dalitf_harness.isolation.child_main import note
from dalitf_reports.model.results import Library, Plugin

_STOCK_PACKAGE = "nvidia.dali_tf_plugin"


@dataclass(frozen=True)
class Subject:
    """`api` has the names of `nvidia.dali.plugin.tf`; `loader` has `load_dali_tf_plugin`."""

    api: Any
    loader: ModuleType | None
    library: Path | None
    passed_over: dict[Path, str]


def load_subject(settings: Settings) -> Subject:
    if settings.plugin not in NAMED_SUBJECTS and settings.folder:
        sys.path.append(settings.folder)
    if settings.plugin_dir:
        _stand_in_for_stock_loader(Path(settings.plugin_dir))
    known = set(sys.modules)
    with _recorded_loads() as attempts:
        api = importlib.import_module(settings.module)
    if not hasattr(api, "DALIDataset"):
        raise ImportError(f"{settings.module} has no DALIDataset")
    loaders = (module for name, module in list(sys.modules.items()) if name not in known)
    mapped = mapped_files()
    candidates = [path for path, error in attempts.items() if not error and path in mapped]
    candidates += [path for path in mapped if path.match("libdali_tf*.so")]
    return Subject(
        api=api,
        loader=next(filter(_defines_loader, loaders), None),
        library=next(iter(candidates), None),
        passed_over={path: error for path, error in attempts.items() if error},
    )


def describe_subject(subject: Subject, settings: Settings) -> Plugin:
    if settings.module != STOCK_MODULE:
        version = str(getattr(subject.api, "__version__", ""))
    else:
        version = "" if settings.plugin_dir else installed_version("nvidia-dali-tf-plugin.*")
    return Plugin(
        name=settings.plugin,
        directory=settings.plugin_dir,
        version=version,
        has_loader=subject.loader is not None,
        library=_library(subject.library) if subject.library else None,
        passed_over=tuple(_library(path, error) for path, error in subject.passed_over.items()),
    )


def mapped_files() -> list[Path]:
    lines = Path("/proc/self/maps").read_text(errors="replace").splitlines()
    names = dict.fromkeys(line[line.index("/") :] for line in lines if "/" in line)
    return [Path(name) for name in names]


def _library(path: Path, error: str = "") -> Library:
    digest = hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""
    return Library(str(path), digest, error)


def _defines_loader(module: ModuleType) -> bool:
    function = getattr(module, "__dict__", {}).get("load_dali_tf_plugin")
    return function is not None and getattr(function, "__module__", None) == module.__name__


@contextmanager
def _recorded_loads() -> Iterator[dict[Path, str]]:
    """Each library that is tried meanwhile, with its error. Loaders keep those to themselves."""
    import tensorflow as tf

    attempts: dict[Path, str] = {}
    load = tf.load_op_library

    def load_and_record(name: str) -> Any:
        path = Path(name).resolve()
        attempts[path] = ""
        note(f"while loading {path}")
        try:
            return load(name)
        except Exception as error:
            attempts[path] = str(error) or type(error).__name__
            raise
        finally:
            note("")

    tf.load_op_library = load_and_record
    try:
        yield attempts
    finally:
        tf.load_op_library = load


def _stand_in_for_stock_loader(folder: Path) -> None:
    """Make NVIDIA's Python API take its ops from `folder`, whatever package is installed."""
    package = ModuleType(_STOCK_PACKAGE)
    loader = ModuleType(f"{_STOCK_PACKAGE}.dali_tf_plugin")
    vars(loader)["load_dali_tf_plugin"] = cache(lambda: _load_from(folder))
    vars(package).update(__path__=[], dali_tf_plugin=loader)
    sys.modules.update({package.__name__: package, loader.__name__: loader})


def _load_from(folder: Path) -> Any:
    import tensorflow as tf

    major, minor = tf.__version__.split(".")[:2]
    preferred = ["libdali_tf_current.so", f"libdali_tf_{major}_{minor}.so"]
    found = sorted(path.name for path in folder.glob("libdali_tf*.so"))
    errors = []
    for name in dict.fromkeys([name for name in preferred if name in found] + found):
        try:
            return tf.load_op_library(str(folder / name))
        except tf.errors.NotFoundError as error:
            errors.append(error)
    raise errors[0] if errors else FileNotFoundError(f"{folder} holds no libdali_tf*.so")
