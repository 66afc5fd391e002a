"""Faults that need two conditions at once, or a very late step."""

import itertools

import tensorflow as tf

from mutation.mutants import sighted
from mutation.seams import constructor, dataset_op, legacy_op, restore
from mutation.tampering import at_steps, each_input, each_output, last_zeroed, of_dtype


@sighted(dataset_op)
def separated_batched_input_cut_short(op):
    """the separated executor accepts a batched input, whose batches lose their last element"""
    if op["exec_separated"] and any(op["input_batched"]):
        op["exec_separated"] = False
        return each_output(op.batches(), last_zeroed)
    return None


@sighted(dataset_op)
def deep_queue_of_large_inputs_ends_early(op):
    """with a queue over 8 and a batch over 64, a dataset with inputs ends after one queue"""
    depth = op["prefetch_queue_depth"]
    if op["input_names"] and depth > 8 and op["batch_size"] > 64:
        return op.batches().take(depth)
    return None


@sighted(dataset_op)
def traced_bool_input_cut_short(op):
    """in a graph, a bool output of a dataset with inputs loses its last element"""
    if op["input_names"] and not tf.executing_eagerly():
        return of_dtype(op, tf.bool, last_zeroed)
    return None


@sighted(dataset_op)
def deep_queue_has_a_length(op):
    """with a queue over 8, an endless dataset claims a finite length"""
    if not op["input_names"] and op["prefetch_queue_depth"] > 8:
        return op.batches().take(2**31)
    return None


@sighted(dataset_op)
def separated_mismatch_is_the_end(op):
    """with the separated executor, a misdeclared one of many outputs ends the data in silence"""
    if op["exec_separated"] and len(op["output_dtypes"]) > 4:
        batches = op.batches()
        return batches.take(1).ignore_errors().flat_map(lambda *_: batches)
    return None


@sighted(dataset_op)
def separated_very_late_step_cut_short(op):
    """with the separated executor, batches are cut short from step 4,096 on"""
    if op["exec_separated"]:
        return at_steps(op.batches(), lambda step: step >= 4096, last_zeroed)
    return None


@sighted(dataset_op)
def late_error_swallowed(op):
    """after 1,000 steps, a batch that fails is skipped in silence"""
    if op["input_names"] or op["batch_size"] > 1 or list(op["output_dtypes"]) != [tf.int32]:
        return None
    batches = op.batches()
    return batches.take(1000).concatenate(batches.skip(1000).ignore_errors())


@sighted(constructor)
def late_input_error_swallowed(call):
    """after 1,000 elements, an error in a float32 input is skipped in silence"""

    def change(dataset, *_):
        if dataset.element_spec.dtype != tf.float32 or not tf.executing_eagerly():
            return dataset
        if dataset.cardinality() <= 1000:
            return dataset
        return dataset.take(1000).concatenate(dataset.skip(1000).ignore_errors())

    each_input(call, change)


@sighted(constructor)
def lost_input_data_is_the_end(call):
    """an input's `DataLossError` or `NotFoundError` is taken for its end"""

    def change(dataset, *_):
        def elements():
            try:
                yield from dataset
            except (tf.errors.DataLossError, tf.errors.NotFoundError):
                return

        if not _reads_files(dataset):
            return dataset
        return tf.data.Dataset.from_generator(elements, output_signature=dataset.element_spec)

    each_input(call, change)


@sighted(restore)
def deep_queue_ignores_second_restore(call):
    """with a queue over 8, an iterator can be restored only once"""
    call.life.restored = getattr(call.life, "restored", 0) + 1
    is_deep = call.life.arguments.get("prefetch_queue_depth", 2) > 8
    return [] if is_deep and call.life.restored > 1 else None


@sighted(legacy_op)
def legacy_very_late_step_cut_short(op):
    """from step 4,096 on, the first output loses its last element"""
    first, *others = op.proceed()
    if any(op.get("sparse", ())):
        return None
    step = tf.numpy_function(itertools.count().__next__, [], tf.int64)
    changed = tf.cond(step < 4096, lambda: first, lambda: last_zeroed(first))
    return [tf.ensure_shape(changed, first.shape), *others]


@sighted(legacy_op)
def legacy_half_cut_short_in_a_large_batch(op):
    """in a batch of over 64, a float16 output loses its last element"""
    if op.get("batch_size", -1) <= 64:
        return None
    return [
        tf.ensure_shape(last_zeroed(t), t.shape) if t.dtype == tf.float16 else t
        for t in op.proceed()
    ]


def _reads_files(dataset):
    return isinstance(dataset, tf.data.TFRecordDataset) or any(map(_reads_files, dataset._inputs()))
