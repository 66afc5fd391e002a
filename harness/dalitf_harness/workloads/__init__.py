"""Small pipelines that `bench` times and that `doctor` tries."""
