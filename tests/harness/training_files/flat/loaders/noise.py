"""A relative import in a package without __init__.py."""

from nvidia.dali import fn, pipeline_def

from ..sizes import WIDTH


@pipeline_def
def noise(batch_size, rank=2):
    return fn.random.uniform(shape=[WIDTH] * rank)
