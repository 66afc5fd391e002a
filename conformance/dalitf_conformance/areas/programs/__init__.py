"""Generated `tf.data` programs, each compared with a twin that has no plugin."""
