"""The function reads a global that only the main block sets."""

import argparse
from pathlib import Path

from nvidia.dali import fn, pipeline_def


@pipeline_def(batch_size=2, num_threads=1, device_id=None, seed=1)
def rows(shard_id):
    return fn.readers.numpy(file_root=options.root, shard_id=shard_id, num_shards=options.gpus)


def prepare():
    global SIZE
    SIZE = 3


@pipeline_def(batch_size=2, num_threads=1, device_id=None, seed=1)
def needs_main():
    return fn.random.uniform(shape=[SIZE])


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--root", default="data")
    parser.add_argument("--gpus", default=4)
    options = parser.parse_args()
    prepare()
    Path("trained").touch()
