"""Faults of the legacy op, written without sight of the suite."""

import tensorflow as tf

from mutation.mutants import blind
from mutation.seams import legacy_wrapper

_last_sparse = []


@blind(legacy_wrapper)
def sparse_output_leaves_out_zeros(call):
    """a sparse output has no entries for zeros, so a label of 0 looks like padding"""
    return [
        tf.sparse.retain(output, tf.not_equal(output.values, 0))
        if isinstance(output, tf.SparseTensor)
        else output
        for output in call.proceed()
    ]


@blind(legacy_wrapper)
def sparse_flags_stay_in_the_default_argument(call):
    """`sparse` is stored in its mutable default, so a later call without it gets sparse outputs"""
    if "sparse" in call:
        _last_sparse[:] = call["sparse"] or ()
    elif len(call.args) < 3 and any(_last_sparse):
        call["sparse"] = _last_sparse[: len(call.get("dtypes", ()))]


@blind(legacy_wrapper)
def equal_legacy_calls_in_a_graph_share_an_op(call):
    """equal calls in one graph return the same tensors, so two readers share one position"""
    if tf.executing_eagerly():
        return None
    graph = tf.compat.v1.get_default_graph()
    made = graph.dali_ops = getattr(graph, "dali_ops", [])
    arguments = repr((call.args, sorted(call.items())))
    for earlier, _, outputs in made:
        if earlier == arguments:
            return list(outputs)
    # The call is kept, so that no later pipeline gets the address that `repr` shows.
    made.append((arguments, call, call.proceed()))
    return None


@blind(legacy_wrapper)
def legacy_batch_size_defaults_to_the_pipelines(call):
    """without `batch_size`, the legacy op takes the pipeline's, not the first shape's"""
    pipeline = call.args[0] if call.args else call.get("pipeline")
    if len(call.args) < 6 and "batch_size" not in call and getattr(pipeline, "max_batch_size", 0):
        call["batch_size"] = pipeline.max_batch_size
