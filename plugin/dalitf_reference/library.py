"""Loads the native ops, and builds them first if they are not in the cache."""

from types import ModuleType

from tensorflow.python.framework import op_def_registry

from dalitf_reference.builder import cached_library
from dalitf_reference.drop_in import CONFLICT, refuse_nvidia_plugin
from dalitf_reference.loader import load_dali_tf_plugin


def _load() -> ModuleType:
    if op_def_registry.get("DALIDataset") is not None:
        raise ImportError(f"Another DALI plugin is loaded already. {CONFLICT}")
    ops = load_dali_tf_plugin(cached_library().parent)
    refuse_nvidia_plugin()
    return ops


OPS = _load()
