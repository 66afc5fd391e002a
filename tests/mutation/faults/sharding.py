import tensorflow as tf

from mutation.mutants import blind, sighted
from mutation.seams import constructor, dataset_op
from mutation.tampering import each_output, is_called_from, with_argument


@blind(dataset_op)
def shard_id_held_in_two_bits(op):
    """shard 4 reads shard 0"""
    op["pipeline"] = with_argument(op["pipeline"], "shard_id", lambda shard: shard % 4)


@blind(dataset_op)
def odd_shard_count_rounded_up(op):
    """an odd number of shards above 1 is rounded up"""
    op["pipeline"] = with_argument(op["pipeline"], "num_shards", lambda n: n + (n > 1) * (n % 2))


@blind(dataset_op)
def stick_to_shard_dropped(op):
    """`stick_to_shard` is lost"""
    op["pipeline"] = with_argument(op["pipeline"], "stick_to_shard", lambda _: 0)


@blind(dataset_op)
def pad_last_batch_dropped(op):
    """`pad_last_batch` is lost"""
    op["pipeline"] = with_argument(op["pipeline"], "pad_last_batch", lambda _: 0)


@blind(dataset_op)
def replicas_share_a_shard(op):
    """under a distribution strategy, every pipeline reads shard 0"""
    if tf.distribute.has_strategy() or is_called_from("/distribute/"):
        op["pipeline"] = with_argument(op["pipeline"], "shard_id", lambda _: 0)


@sighted(dataset_op)
def distributed_dataset_starts_late(op):
    """a dataset that a strategy's function makes loses its first batch"""
    return op.batches().skip(1) if is_called_from("/distribute/") else None


@sighted(constructor)
def shard_divides_each_batch(call):
    """`shard` takes a part of every batch, not every n-th batch"""
    call.proceed()
    dataset = call.args[0]
    vars(dataset)["shard"] = lambda count, index: each_output(dataset, lambda t: t[index::count])
