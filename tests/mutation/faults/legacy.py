import itertools

import tensorflow as tf

from mutation.mutants import blind, sighted
from mutation.seams import legacy_op, legacy_wrapper
from mutation.tampering import last_zeroed, output_count, rotated


@blind(legacy_op)
def legacy_int16_cut_short(op):
    """an int16 output loses its last element"""
    return [_like(t, last_zeroed(t)) if t.dtype == tf.int16 else t for t in op.proceed()]


@blind(legacy_op)
def legacy_fourth_output_reordered(op):
    """of dense outputs, the fourth has its samples out of order"""
    if any(op.get("sparse", ())):
        return None
    return [_like(t, rotated(t)) if i == 3 else t for i, t in enumerate(op.proceed())]


@blind(legacy_op)
def legacy_large_batch_cut_short(op):
    """with a batch of over 64, the first output loses its last element"""
    first, *others = op.proceed()
    return [_like(first, last_zeroed(first)), *others] if op.get("batch_size", -1) > 64 else None


@blind(legacy_op)
def sparse_shape_from_last_sample(op):
    """`dense_shape` has the last sample's extents, not the largest"""

    def change(indices, values, shape):
        last = tf.reduce_max(tf.concat([indices[-1:] + 1, [tf.zeros_like(shape)]], 0), 0)
        return indices, values, _like(shape, tf.concat([shape[:1], last[1:]], 0))

    return _each_sparse(op, lambda _, *parts: change(*parts))


@blind(legacy_op)
def second_sparse_output_reversed(op):
    """the second sparse output has its values in reverse"""
    return _each_sparse(op, lambda n, i, values, s: (i, values[::-1] if n == 1 else values, s))


@blind(legacy_op)
def legacy_shapes_not_checked(op):
    """declared shapes do not reach the op"""
    op["shapes"] = [tf.TensorShape(None) for _ in op["shapes"]]


@blind(legacy_op)
def legacy_separated_reorders(op):
    """with the separated executor, samples are out of order"""
    return [_like(t, rotated(t)) for t in op.proceed()] if op.get("exec_separated") else None


@blind(legacy_wrapper)
def legacy_queue_depth_dropped(call):
    """`prefetch_queue_depth` is ignored"""
    call.pop("prefetch_queue_depth", None)


@blind(legacy_wrapper)
def legacy_serialized_pipeline_refused(call):
    """the wrapper takes no `serialized_pipeline`"""
    call.pop("serialized_pipeline", None)


@sighted(legacy_wrapper)
def legacy_pipeline_batch_size_wins(call):
    """the pipeline's batch size overrides the op's"""
    if call.get("pipeline"):
        call["batch_size"] = call["pipeline"].max_batch_size


@sighted(legacy_wrapper)
def legacy_surplus_outputs_dropped(call):
    """outputs that are declared beyond the pipeline's are dropped, not refused"""
    if call.get("pipeline"):
        count = output_count(call["pipeline"])
        call.update(shapes=call["shapes"][:count], dtypes=call["dtypes"][:count])


@sighted(legacy_op)
def legacy_later_shapes_not_checked(op):
    """the shapes of the fifth and later outputs are taken on trust"""
    declared = op["shapes"]
    op["shapes"] = [shape if i < 4 else () for i, shape in enumerate(declared)]
    outputs = op.proceed()
    for output, shape in zip(outputs, declared, strict=False):
        output.set_shape(shape or None)


@sighted(legacy_op)
def legacy_device_id_dropped(op):
    """every GPU is taken for the first"""
    if (op.get("device_id") or 0) > 0:
        op["device_id"] = 0


@sighted(legacy_op)
def late_sparse_values_reversed(op):
    """from the 256th batch on, a sparse output has its values in reverse"""

    def change(_, indices, values, shape):
        step = tf.numpy_function(itertools.count().__next__, [], tf.int64)
        return indices, tf.cond(step < 255, lambda: values, lambda: values[::-1]), shape

    return _each_sparse(op, change)


def _like(original, changed):
    return tf.ensure_shape(changed, original.shape)


def _each_sparse(op, change):
    """The op gives three tensors for each sparse output."""
    outputs, position, count = list(op.proceed()), 0, 0
    for is_sparse in op.get("sparse", ()):
        if is_sparse:
            outputs[position : position + 3] = change(count, *outputs[position : position + 3])
            count += 1
        position += 3 if is_sparse else 1
    return outputs
