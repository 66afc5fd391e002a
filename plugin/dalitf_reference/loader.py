"""Finds and loads a ``libdali_tf*.so``. It never builds one, and imports no other plugin file."""

import os
import re
import threading
import warnings
from pathlib import Path
from types import ModuleType

import tensorflow as tf

_lock = threading.Lock()
_module: ModuleType | None = None

# The first pattern found in a load error gives its likely cause.
_CAUSES = (
    (r"DALI_\d|libdali\.so|symbol: dali", "it was built for another version of DALI"),
    (r"GLIBC|CXXABI", "it was built for a newer C or C++ runtime than this system's"),
    (r"undefined symbol|libtensorflow", "it was built for another version of TensorFlow"),
    (r"ELF|too short", "it is damaged, or is not a library for this machine"),
)


def load_dali_tf_plugin(folder: str | os.PathLike[str] | None = None) -> ModuleType:
    """Loads the best library in ``folder`` (by default this file's) and returns its op module.

    The order is ``libdali_tf_current.so``, the one named for this TensorFlow, and the rest, newest
    first. A process loads one library: later calls return the same module.

    Raises:
        FileNotFoundError: The folder has no library.
        tf.errors.NotFoundError: None of them loads. The message is that of the first.
    """
    global _module
    with _lock:
        if _module is None:
            _module = _load_first(Path(__file__).parent if folder is None else Path(folder))
        return _module


def _load_first(folder: Path) -> ModuleType:
    # The plugin links to DALI's libraries by name alone, so they must be in the process already.
    import nvidia.dali

    candidates = sorted(folder.absolute().glob("libdali_tf*.so"), key=_preference)
    if not candidates:
        raise FileNotFoundError(f"There is no DALI plugin library (libdali_tf*.so) in {folder}")
    failures: list[str] = []
    for path in candidates:
        try:
            module: ModuleType = tf.load_op_library(str(path))
        except tf.errors.NotFoundError as error:
            failures.append(_explain(path, error.message))
            continue
        for failure in failures:
            warnings.warn(f"{failure}\nUsing {path.name} instead.", RuntimeWarning, stacklevel=3)
        return module
    installed = f"This is TensorFlow {tf.__version__} with DALI {nvidia.dali.__version__}."
    raise tf.errors.NotFoundError(None, None, f"{failures[0]}\n{installed}")


def _preference(path: Path) -> tuple[bool, bool, list[int], str]:
    version = [int(number) for number in re.findall(r"\d+", path.name)]
    installed = [int(number) for number in tf.__version__.split(".")[:2]]
    is_current = path.name == "libdali_tf_current.so"
    return not is_current, version[:2] != installed, [-number for number in version], path.name


def _explain(path: Path, message: str) -> str:
    detail = message.replace(str(path), "")
    causes = (cause for pattern, cause in _CAUSES if re.search(pattern, detail))
    cause = next(causes, "it was built for another environment")
    return f"Cannot load {path.name}: {message}\nLikely cause: {cause}. Rebuild it here."
