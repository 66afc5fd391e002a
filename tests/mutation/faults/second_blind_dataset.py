"""Faults of the dataset, its options and its iterators, written without sight of the suite."""

import threading
from unittest import mock

import numpy as np
import tensorflow as tf

from mutation.mutants import blind
from mutation.seams import api, around, constructor, dataset_op, next_batch, on_import
from mutation.tampering import each_output, pipeline_of

_plain = tf.autograph.experimental.do_not_convert
_STEP_LOCK = threading.RLock()


def _default_options(advice):
    """The advice edits the `tf.data.Options` that the plugin sets on each dataset."""
    around(api(), "dataset_options", lambda call: advice(call.proceed()))


@blind(_default_options)
def options_allow_reordering_downstream(options):
    """the dataset sets `deterministic=False`, so a parallel map after it reorders the batches"""
    options.deterministic = False


@blind(_default_options)
def options_turn_off_sharding_among_workers(options):
    """the dataset turns automatic sharding off, so all workers get the same samples"""
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.OFF


@blind(constructor)
def batch_size_written_into_the_users_pipeline(call):
    """the dataset's batch size overwrites that of the `Pipeline` object, which the user keeps"""
    pipeline, size = pipeline_of(call), call.get("batch_size", 1)
    if hasattr(pipeline, "_max_batch_size") and isinstance(size, int) and size > 0:
        pipeline._max_batch_size = size


@blind(constructor)
def seed_zero_counts_as_no_seed(call):
    """a pipeline with `seed=0` is serialized without a seed"""
    pipeline = pipeline_of(call)
    if getattr(pipeline, "_seed", None) == 0:
        with mock.patch.object(pipeline, "_seed", None):
            call.proceed()


@blind(constructor)
def missing_seed_drawn_from_numpys_global_generator(call):
    """a pipeline without a seed takes one from `np.random`, and shifts the user's own numbers"""
    pipeline = pipeline_of(call)
    if getattr(pipeline, "_seed", 0) is None:
        with mock.patch.object(pipeline, "_seed", int(np.random.randint(2**31))):
            call.proceed()


@blind(constructor)
def named_tuple_of_dtypes_becomes_plain(call):
    """`output_dtypes` is copied with `tuple()`, so the batches lose a named tuple's fields"""
    if hasattr(call.get("output_dtypes"), "_fields"):
        call["output_dtypes"] = tuple(call["output_dtypes"])
        if isinstance(call.get("output_shapes"), tuple):
            call["output_shapes"] = tuple(call["output_shapes"])


@blind(dataset_op)
def output_keeps_its_shape_while_its_size_is_equal(op):
    """a batch of as many elements as the one before gets that one's shape: 4x6 after 6x4"""

    def reshape(shape, tensor):
        same = (tf.size(shape) == tf.rank(tensor)) & (tf.reduce_prod(shape) == tf.size(tensor))
        return tf.reshape(tensor, tf.cond(same, lambda: shape, lambda: tf.shape(tensor)))

    def advance(shapes, outputs):
        outputs = tuple(map(reshape, shapes, outputs))
        return tuple(map(tf.shape, outputs)), outputs

    no_shapes = tuple(tf.constant([-1]) for _ in op["output_dtypes"])
    return op.batches().scan(no_shapes, _plain(advance))


@blind(next_batch)
def one_lock_for_the_steps_of_all_iterators(call):
    """a step holds a lock of the process: an iterator that waits for its input blocks all others"""
    with _STEP_LOCK:
        call.proceed()


@blind(constructor)
def batch_size_divided_in_a_strategy_scope(call):
    """in a strategy's scope, `batch_size` is taken as global and divided among the replicas"""
    replicas = tf.distribute.get_strategy().num_replicas_in_sync
    if replicas > 1 and isinstance(call.get("batch_size"), int):
        call["batch_size"] = -(-call["batch_size"] // replicas)


@blind(constructor)
def dataset_lifted_out_of_the_traced_function(call):
    """the dataset is made in `init_scope`, so its inputs cannot use a `tf.function`'s arguments"""
    if tf.inside_function():
        with tf.init_scope():
            call.proceed()


@blind(dataset_op)
def output_shape_logged_by_a_python_callback(op):
    """the graph calls back into Python, so an exported dataset fails in another process"""

    def logged(tensor):
        # A stateful callback would also stop checkpoints, and an unused one would be pruned.
        shape = tf.numpy_function(np.copy, [tf.shape(tensor)], tf.int32, stateful=False)
        return tf.reshape(tensor, shape)

    return each_output(op.batches(), logged)


@blind(on_import)
def import_starts_the_tensorflow_runtime():
    """the import lists the logical devices, so devices and threads can no longer be configured"""
    tf.config.list_logical_devices()
