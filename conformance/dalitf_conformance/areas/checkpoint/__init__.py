"""Saving and restoring an iterator with `tf.train.Checkpoint`."""
