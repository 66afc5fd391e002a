"""A module that its own package imports, with configuration objects and flags."""

from __future__ import annotations

from absl import flags
from nvidia.dali import fn, pipeline_def, types

from ..config import Config

FLAGS = flags.FLAGS
flags.DEFINE_integer("workers", 1, "Defining a flag twice is an error.")


def build(config: Config, dtype=types.FLOAT):
    @pipeline_def(batch_size=config.batch, num_threads=FLAGS.workers, device_id=None)
    def graph():
        return fn.cast(fn.readers.numpy(file_root=config.root), dtype=dtype)

    return graph
