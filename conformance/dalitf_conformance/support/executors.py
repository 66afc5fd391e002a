"""DALI's three executors, and the arguments that choose each."""

import inspect
from dataclasses import dataclass
from typing import Any

import pytest
from nvidia.dali import Pipeline

from dalitf_conformance.support.marks import applies

_HAS_DYNAMIC = "exec_dynamic" in inspect.signature(Pipeline.__init__).parameters

needs_dynamic = applies(dali=">=1.53")
EXECUTORS = ("pipelined", "separated", pytest.param("dynamic", marks=needs_dynamic))
AVAILABLE_EXECUTORS = ("pipelined", "separated", *(("dynamic",) if _HAS_DYNAMIC else ()))


@dataclass(frozen=True)
class Executor:
    """The kind `default` leaves the choice to DALI. Only `separated` uses `gpu_depth`."""

    kind: str = "default"
    depth: int = 2
    gpu_depth: int = 2

    @property
    def pipeline_options(self) -> dict[str, Any]:
        if self.kind == "separated":
            return {"prefetch_queue_depth": {"cpu_size": self.depth, "gpu_size": self.gpu_depth}}
        if self.kind == "default" or not _HAS_DYNAMIC:
            return {}
        return {"exec_dynamic": self.kind == "dynamic"}

    @property
    def dataset_options(self) -> dict[str, Any]:
        if self.kind == "separated":
            return {
                "exec_separated": True,
                "cpu_prefetch_queue_depth": self.depth,
                "gpu_prefetch_queue_depth": self.gpu_depth,
            }
        chosen = {"exec_dynamic": True} if self.kind == "dynamic" else {}
        return {"prefetch_queue_depth": self.depth, **chosen}

    @property
    def legacy_options(self) -> dict[str, Any]:
        """The arguments of `DALIIterator`, which takes separated queues as a pipeline does."""
        return self.pipeline_options if self.kind == "separated" else self.dataset_options
