"""Programs for a new interpreter, which can choose the order of imports."""

import importlib
import runpy
import sys
from typing import Any


def plugin_first(module: str) -> Any:
    """Leaves a live iterator for the interpreter's exit to clean up."""
    api = importlib.import_module(module)
    import tensorflow as tf

    with tf.device("/device:CPU:0"):
        dataset = api.DALIDataset(_pipeline(), output_dtypes=tf.int32, batch_size=2, device_id=None)
        iterator = iter(dataset)
        _report(next(iterator))
    return iterator


def loader_before_dali(loader: str) -> Any:
    import tensorflow as tf

    ops = runpy.run_path(loader)["load_dali_tf_plugin"]()
    with tf.device("/device:CPU:0"):
        _report(ops.dali(_pipeline().serialize(), shapes=[(2,)], dtypes=[tf.int32]))
    return ops


def _pipeline() -> Any:
    from nvidia.dali import Pipeline, types

    pipeline = Pipeline(batch_size=2, num_threads=1, device_id=None)
    with pipeline:
        pipeline.set_outputs(types.Constant(42, device="cpu"))
    return pipeline


def _report(outputs: Any) -> None:
    print("batch:", [output.numpy().tolist() for output in outputs], flush=True)


if __name__ == "__main__":
    kept_until_exit = globals()[sys.argv[1]](sys.argv[2])
