"""Makes the module names of NVIDIA's plugin resolve to the reference plugin.

It imports nothing but the standard library. TensorFlow is thus first imported by the program, after
that has set its environment variables.
"""

import importlib
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

FOLDER = str(Path(__file__).parent)
ALIASES = {
    "nvidia.dali.plugin.tf": "dalitf_reference",
    "nvidia.dali.plugin.tf.experimental": "dalitf_reference.experimental",
    "nvidia.dali_tf_plugin": "dalitf_reference",
    "nvidia.dali_tf_plugin.dali_tf_plugin": "dalitf_reference.loader",
}


class AliasImporter:
    """An entry of ``sys.meta_path`` that imports the module which ``ALIASES`` names."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in ALIASES else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(ALIASES[module.__name__])


def _run_hidden_sitecustomize() -> None:
    """Python runs only the first sitecustomize on its path, and the system may have its own."""
    spec = PathFinder.find_spec("sitecustomize", sys.path[sys.path.index(FOLDER) + 1 :])
    if spec and spec.loader:
        module = sys.modules[spec.name] = module_from_spec(spec)
        spec.loader.exec_module(module)


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, AliasImporter())
    _run_hidden_sitecustomize()
