import os

import tensorflow as tf

from mutation.mutants import blind, sighted
from mutation.seams import api, around, constructor, dataset_op, new_iterator
from mutation.tampering import at_steps, each_output, rotated


@blind(dataset_op)
def made_in_function_starts_late(op):
    """a dataset that is made inside a `tf.function` loses its first batch"""
    return op.batches().skip(1) if tf.inside_function() else None


@blind(new_iterator)
def iterated_in_function_starts_late(call):
    """an iterator that is made inside a `tf.function` loses its first batch"""
    if tf.inside_function():
        call.iterator.get_next_as_optional()


@blind(dataset_op)
def session_reorders_fifth_batch(op):
    """in a v1 graph, the samples of the fifth batch are out of order"""
    return (
        at_steps(op.batches(), lambda step: tf.equal(step, 4), rotated) if _in_v1_graph() else None
    )


@blind(dataset_op)
def session_inputs_reordered(op):
    """in a v1 graph, a dataset with inputs has its samples out of order"""
    return each_output(op.batches(), rotated) if _in_v1_graph() and op["input_names"] else None


@blind(constructor)
def dataset_options_not_applied(call):
    """the dataset leaves tf.data's autotuning and default optimizations on"""
    call.proceed()
    options = tf.data.Options()
    options.autotune.enabled = options.experimental_optimization.apply_default_optimizations = True
    dataset = call.args[0]
    vars(dataset).update(vars(dataset._input_dataset.with_options(options)))


@sighted(dataset_op)
def session_reorders_batch_256(op):
    """in a v1 graph, the samples of the 256th batch are out of order"""
    if _in_v1_graph():
        return at_steps(op.batches(), lambda step: tf.equal(step, 255), rotated)
    return None


@sighted(dataset_op)
def no_scope_means_first_gpu(op):
    """in a v1 graph outside any `tf.device`, `device_id=None` means GPU 0"""
    if _in_v1_graph() and not tf.constant(0).device:
        op["device_id"] = 0


@sighted(dataset_op)
def device_id_held_in_three_bits(op):
    """GPU 8 is taken for GPU 0"""
    op["device_id"] = min(op["device_id"], op["device_id"] % 8)


@sighted(lambda advice: around(api(), "dataset_distributed_compatible_tensorflow", advice))
def version_compared_as_text(call):
    """TensorFlow 2.15 counts as older than 2.5, and so as unfit for distribution"""
    return tf.__version__ >= "2.5"


@sighted(constructor)
def python_operator_aborts(call):
    """a pipeline with a Python operator aborts the process"""
    try:
        call.proceed()
    except RuntimeError:
        os.abort()


def _in_v1_graph():
    return not tf.compat.v1.executing_eagerly_outside_functions()
