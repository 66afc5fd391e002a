"""`experimental.distribute_pipeline`"""

import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
import tensorflow as tf
from numpy.testing import assert_equal


def test_each_replica_gets_its_shard_under_each_strategy():
    program = Path(__file__).with_name("distributed_program.py")
    ended = subprocess.run([sys.executable, program], capture_output=True, text=True)
    assert (ended.returncode, ended.stdout.count(": right on")) == (0, 4), ended.stderr[-3000:]


def test_device_ids_follow_hidden_and_split_gpus(dali_tf):
    visible = [tf.config.PhysicalDevice(f"/physical_device:GPU:{n}", "GPU") for n in (1, 3)]
    parts = {visible[0]: [tf.config.LogicalDeviceConfiguration(256)] * 2}
    with mock.patch.multiple(
        tf.config, get_visible_devices=lambda _: visible, get_logical_device_configuration=parts.get
    ):
        assert_equal([dali_tf.distribute._cuda_ordinal(f"/GPU:{n}") for n in range(3)], [1, 1, 3])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"strategy": None}, "must be one of OneDeviceStrategy"),
        ({"pipeline_fn": 5}, "must be a function"),
        ({"pipeline_fn": dict}, "must return a Pipeline, got dict"),
        ({"device_id": 0}, "each replica has its own"),
    ],
)
def test_a_wrong_argument_is_named(dali_tf, arguments, words):
    good = {"strategy": tf.distribute.OneDeviceStrategy("/CPU:0"), "pipeline_fn": dict}
    with pytest.raises(TypeError, match=words):
        dali_tf.experimental.distribute_pipeline(**{**good, **arguments}, output_dtypes=tf.int32)
