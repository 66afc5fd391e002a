"""A script without a main guard: it reads its command line, previews a batch, and trains."""

import argparse
from pathlib import Path

import nvidia.dali.plugin.tf as dali_tf
import tensorflow as tf
from nvidia.dali import Pipeline, fn

parser = argparse.ArgumentParser()
parser.add_argument("--data", required=True)
args = parser.parse_args()

pipe = Pipeline(batch_size=2, num_threads=1, device_id=None)
with pipe:
    pipe.set_outputs(fn.readers.numpy(file_root=args.data, random_shuffle=True))
pipe.build()
print(pipe.run())

train_set = dali_tf.DALIDataset(pipe, output_dtypes=tf.int32, batch_size=2, device_id=None)
Path("trained").touch()
