import tensorflow as tf

from mutation.mutants import blind, sighted
from mutation.seams import constructor, dataset_op
from mutation.tampering import each_batch, last_zeroed, where, zeroed_from

_UNKNOWN = tf.TensorShape(None)


@blind(dataset_op)
def rank_seven_cut_short(op):
    """outputs of rank 7 or more lose their last element"""
    return where(op, lambda t: tf.rank(t) >= 7, last_zeroed)


@blind(dataset_op)
def extent_held_in_16_bits(op):
    """an output with an extent above 65,535 is copied in part"""
    return where(op, lambda t: tf.reduce_any(tf.shape(t) > 65535), lambda t: zeroed_from(t, 65535))


@blind(dataset_op)
def copy_stops_at_16_mib(op):
    """no more than 16 MiB of an output are copied"""
    return where(
        op,
        lambda t: tf.size(t) > 2**24 // t.dtype.size,
        lambda t: zeroed_from(t, 2**24 // t.dtype.size),
    )


@blind(dataset_op)
def undeclared_shape_drops_channel(op):
    """without a declared shape, a last extent of 1 is squeezed from rank 4"""

    def squeezed(tensor):
        drop = (tf.rank(tensor) == 4) & tf.reduce_all(tf.shape(tensor)[-1:] == 1)
        return tf.cond(drop, lambda: tf.reshape(tensor, tf.shape(tensor)[:-1]), lambda: tensor)

    return _by_declaration(op, lambda shape, t: t if shape.rank is not None else squeezed(t))


@blind(dataset_op)
def undeclared_batch_of_one_squeezed(op):
    """without a declared shape, a batch of one loses its batch dimension"""
    if op["batch_size"] == 1:
        return _by_declaration(op, lambda shape, t: t if shape.rank is not None else t[0])
    return None


@blind(dataset_op)
def wrong_shape_is_reshaped(op):
    """a full declared shape is accepted whenever the number of elements fits"""
    declared = _declared(op)
    op["output_shapes"] = [_UNKNOWN if shape.is_fully_defined() else shape for shape in declared]
    return _by_declaration(
        op, lambda shape, t: tf.reshape(t, shape) if shape.is_fully_defined() else t, declared
    )


@blind(dataset_op)
def third_shape_not_passed(op):
    """the op gets no declared shape after the second, so it squeezes none"""
    op["output_shapes"] = [s if i < 2 else _UNKNOWN for i, s in enumerate(_declared(op))]


@blind(dataset_op)
def buffer_sized_by_first_batch(op):
    """a batch with more elements than the first is copied only as far as that one"""

    def advance(first, outputs):
        first = tf.where(first < 0, [tf.size(t) for t in outputs], first)
        return first, tuple(zeroed_from(t, first[i]) for i, t in enumerate(outputs))

    if op["input_names"]:
        return None
    unset = tf.constant([-1] * len(op["output_dtypes"]))
    return op.batches().scan(unset, tf.autograph.experimental.do_not_convert(advance))


@blind(constructor)
def element_spec_forgets_batch(call):
    """`element_spec` has None for a declared first extent"""

    def loosened(spec):
        return tf.TensorSpec([None, *spec.shape[1:]], spec.dtype) if spec.shape.rank else spec

    call.proceed()
    inner = call.args[0]._input_dataset
    inner._structure = tf.nest.map_structure(loosened, inner._structure)


@blind(constructor)
def deprecated_shapes_ignored(call):
    """the deprecated `shapes` argument has no effect"""
    if call.get("output_shapes") is None and call.get("shapes") is not None:
        call["shapes"] = type(call["shapes"])(None for _ in call["shapes"])


@sighted(constructor)
def missing_shapes_are_unknown(call):
    """too few shapes are filled up with None, not refused"""
    dtypes, shapes = call.get("output_dtypes"), call.get("output_shapes")
    if isinstance(dtypes, tuple) and isinstance(shapes, tuple):
        call["output_shapes"] = shapes + (None,) * (len(dtypes) - len(shapes))


@sighted(constructor)
def tensor_shape_ignored(call):
    """a shape that is given as a `tf.TensorShape` declares nothing"""
    if isinstance(shapes := call.get("output_shapes"), tuple):
        call["output_shapes"] = tuple(None if isinstance(s, tf.TensorShape) else s for s in shapes)


@sighted(constructor)
def list_of_shapes_ignored(call):
    """a list of shapes declares nothing, and is not refused"""
    if isinstance(call.get("output_dtypes"), tuple) and isinstance(call.get("output_shapes"), list):
        call["output_shapes"] = None


def _declared(op):
    return [tf.TensorShape(shape) for shape in op["output_shapes"]]


def _by_declaration(op, change, declared=None):
    declared = declared or _declared(op)
    return each_batch(op.batches(), lambda outputs: map(change, declared, outputs))
