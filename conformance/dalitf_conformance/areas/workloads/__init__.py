"""Pipelines as people write them, on small generated data, against DALI alone."""
