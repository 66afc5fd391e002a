"""Loads the native ops, and builds them first if they are not in the cache."""

from types import ModuleType

from tensorflow.python.framework import op_def_registry

from dalitf_reference.builder import cached_library
from dalitf_reference.loader import load_dali_tf_plugin


def _load() -> ModuleType:
    if op_def_registry.get("DALIDataset") is not None:
        raise ImportError(
            "Another DALI plugin is loaded already. It registers the same ops as the reference "
            "plugin, so the two cannot share a process"
        )
    return load_dali_tf_plugin(cached_library().parent)


OPS = _load()
