"""Several workers, each in its own process: auto-sharding, ranks and TensorFlow's servers."""
