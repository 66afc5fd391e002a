import tensorflow as tf

from mutation.mutants import blind
from mutation.seams import constructor, dataset_op, next_batch


@blind(dataset_op)
def endless_claims_a_length(op):
    """an endless dataset reports 2**31 - 1 batches"""
    return None if op["input_names"] else op.batches().take(2**31 - 1)


@blind(dataset_op)
def endless_claims_unknown(op):
    """an endless dataset reports an unknown cardinality"""
    return None if op["input_names"] else op.batches().filter(lambda *_: True)


@blind(constructor)
def cardinality_counts_samples(call):
    """a dataset with finite inputs reports the number of their elements"""
    call.proceed()
    inputs = [
        getattr(each, "dataset", each) for each in (call.get("input_datasets") or {}).values()
    ]
    if inputs:
        call.args[0].cardinality = inputs[0].cardinality


@blind(next_batch)
def endless_ends_at_512(call):
    """an endless dataset ends after 512 batches"""
    if call.life.steps == 512 and not call.life.arguments.get("input_datasets"):
        raise tf.errors.OutOfRangeError(None, None, "End of sequence")


@blind(next_batch)
def restarts_after_the_end(call):
    """an iterator that has ended begins again"""
    try:
        call.proceed()
    except tf.errors.OutOfRangeError:
        tf.raw_ops.MakeIterator(
            dataset=tf.data.experimental.to_variant(call.iterator._dataset),
            iterator=call.iterator._iterator_resource,
        )
        raise
