"""Bad pipelines and arguments, errors in mid-stream, teardown, long runs and leaks."""
