"""The ops' signatures, as DALI documents them."""

from typing import Any

_DATASET_TYPES = "bool float16 float32 uint8 uint16 uint32 uint64 int8 int16 int32 int64"
_LEGACY_TYPES = "float16 float32 uint8 int16 int32 int64"


def signatures() -> dict[str, Any]:
    """The documented inputs, outputs and attributes of the ops. A plugin may allow more types, and
    add defaults or attributes that have defaults."""
    dataset = {
        "N": {"type": "int"},
        "pipeline": {"type": "string"},
        "batch_size": {"type": "int"},
        "num_threads": {"type": "int"},
        "device_id": {"type": "int"},
        "exec_separated": {"type": "bool"},
        "exec_dynamic": {"type": "bool"},
        "prefetch_queue_depth": {"type": "int"},
        "cpu_prefetch_queue_depth": {"type": "int"},
        "gpu_prefetch_queue_depth": {"type": "int"},
        "output_shapes": {"type": "list(shape)"},
        "output_dtypes": {"type": "list(type)", "allows": _DATASET_TYPES.split()},
        "fail_on_device_mismatch": {"type": "bool", "default": True},
        "input_names": {"type": "list(string)"},
        "input_layouts": {"type": "list(string)"},
        "input_batched": {"type": "list(int)"},
    }
    legacy = {
        "serialized_pipeline": {"type": "string"},
        "shapes": {"type": "list(shape)"},
        "dtypes": {"type": "list(type)", "allows": _LEGACY_TYPES.split()},
        "num_threads": {"type": "int", "default": -1},
        "device_id": {"type": "int", "default": -1},
        "exec_separated": {"type": "bool", "default": False},
        "exec_dynamic": {"type": "bool", "default": False},
        "gpu_prefetch_queue_depth": {"type": "int", "default": 2},
        "cpu_prefetch_queue_depth": {"type": "int", "default": 2},
        "sparse": {"type": "list(bool)", "default": []},
        "batch_size": {"type": "int", "default": -1},
        "enable_memory_stats": {"type": "bool", "default": False},
    }
    return {
        "DALIDataset": {"inputs": ["input_datasets: N * variant"], "outputs": ["handle: variant"]},
        **{f"DALIDataset.{name}": row for name, row in dataset.items()},
        "Dali": {"inputs": [], "outputs": ["data: dtypes"]},
        **{f"Dali.{name}": row for name, row in legacy.items()},
    }


TABLES = {"signatures": signatures}
