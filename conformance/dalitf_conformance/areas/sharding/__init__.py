"""One pipeline for each shard of the data, alone and under `tf.distribute`."""
