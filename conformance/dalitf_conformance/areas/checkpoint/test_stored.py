"""A stored checkpoint that NVIDIA's plugin 2.4.0 wrote, on TensorFlow 2.15.1."""

from pathlib import Path

import tensorflow as tf
from nvidia.dali import Pipeline

from dalitf_conformance.areas.checkpoint.saving import expect_next, restore
from dalitf_conformance.support.arrays import numbered
from dalitf_conformance.support.bridge import Bridge
from dalitf_conformance.support.data import read
from dalitf_conformance.support.marks import requirement
from dalitf_conformance.support.oracles import standalone

# It was saved after four batches of `shuffled`.
STORED = Path(__file__).with_name("stored") / "nvidia"


def shuffled(bridge: Bridge) -> Pipeline:
    options = {"name": "reader", "random_shuffle": True, "initial_fill": 4}
    return bridge.pipeline(lambda: read(numbered(10), **options), 3, enable_checkpointing=True)


@requirement("CKPT-013")
def test_written_by_nvidia(cpu_bridge: Bridge) -> None:
    iterator = cpu_bridge.iterate(cpu_bridge.dataset(shuffled(cpu_bridge), tf.int64))
    restore(iterator, str(STORED))
    expect_next(cpu_bridge, iterator, standalone(shuffled(cpu_bridge), 10)[4:], "from step 4")
