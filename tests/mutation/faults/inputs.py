import tensorflow as tf

from mutation.mutants import blind, sighted
from mutation.seams import api, constructor, dataset_op
from mutation.tampering import (
    each_input,
    each_output,
    each_source,
    each_wrapper,
    has_flag,
    last_zeroed,
    with_argument,
)


@blind(dataset_op)
def input_names_sorted(op):
    """the inputs' names are sorted, and their datasets are not"""
    op["input_names"] = sorted(op["input_names"])


@blind(constructor)
def fourth_input_starts_late(call):
    """the fourth input loses its first element"""
    each_input(call, lambda dataset, index, _: dataset.skip(1) if index == 3 else dataset)


@blind(dataset_op)
def later_layouts_dropped(op):
    """only the first input keeps its layout"""
    op["input_layouts"] = [layout * (i == 0) for i, layout in enumerate(op["input_layouts"])]


@blind(dataset_op)
def first_input_sets_batch_mode(op):
    """every input takes the batch mode of the first"""
    op["input_batched"] = [op["input_batched"][0] for _ in op["input_batched"]]


@blind(constructor)
def batch_none_means_samples(call):
    """`Input(batch=None)` does not look at the pipeline"""
    each_wrapper(call, lambda _, options: options.update(batch=bool(options["batch"])))


@blind(constructor)
def short_input_batch_dropped(call):
    """a batched input loses each batch that is not full"""

    def full(dataset, _, batched):
        size = call.get("batch_size", 1)
        return (
            dataset.filter(lambda t: tf.reduce_all(tf.shape(t)[:1] >= size)) if batched else dataset
        )

    each_input(call, full)


@blind(constructor)
def last_samples_padded(call):
    """a per-sample input's last partial batch is filled from its start"""

    def padded(dataset, _, batched):
        if batched is not False or not tf.executing_eagerly() or dataset.cardinality() <= 0:
            return dataset
        return dataset.concatenate(dataset.repeat().take(-len(dataset) % call.get("batch_size", 1)))

    each_input(call, padded)


@blind(constructor)
def deep_queue_loses_last_batch(call):
    """with a queue of 4 or more, a finite input loses its last element"""

    def shortened(dataset, *_):
        count = dataset.cardinality()
        return dataset.take(tf.where(count > 0, count - 1, -1))

    if call.get("prefetch_queue_depth", 2) >= 4:
        each_input(call, shortened)


@blind(dataset_op)
def inputs_shorter_than_queue_yield_nothing(op):
    """inputs that end before the queue is full yield no batch"""
    depth = op["prefetch_queue_depth"]
    if op["input_names"] and depth > 2:
        batches = op.batches()
        return batches.skip(depth - 1).take(1).flat_map(lambda *_: batches)
    return None


@blind(constructor)
def shorter_second_input_repeats(call):
    """the dataset ends with its first input alone: the others repeat"""
    each_input(call, lambda dataset, index, _: dataset.repeat() if index else dataset)


@blind(constructor)
def uint16_input_cut_short(call):
    """each element of a uint16 input loses its last value"""
    each_input(call, lambda d, *_: d.map(last_zeroed) if d.element_spec.dtype == tf.uint16 else d)


@blind(constructor)
def input_error_swallowed(call):
    """an error in an input dataset is skipped in silence"""
    each_input(call, lambda dataset, *_: dataset.ignore_errors())


@blind(constructor)
def plain_dataset_takes_inputs(call):
    """`DALIDataset` ignores `input_datasets`, and does not refuse it"""
    if isinstance(call.args[0], api().DALIDataset):
        call.pop("input_datasets", None)


@blind(constructor)
def source_loses_first_item(call):
    """the item of a `source=` that told its type is not fed"""
    each_source(call, lambda items: items.skip(1))


@blind(constructor)
def source_always_cycles(call):
    """a finite `source=` begins again, whatever its `cycle`"""
    each_source(call, lambda items: items.repeat())


@blind(constructor)
def source_restarts_at_128(call):
    """a `source=` begins again after 128 items"""

    def restarted(items):
        return items.take(128).concatenate(items.skip(128).take(1).flat_map(lambda _: items))

    each_source(call, restarted)


@sighted(constructor)
def samples_stacked_by_tensorflow(call):
    """the samples of a bare input are stacked before they are fed, so must have one shape"""
    inputs, size = call.get("input_datasets") or {}, call.get("batch_size", 1)
    for name, given in inputs.items():
        if isinstance(given, tf.data.Dataset):
            inputs[name] = api().experimental.Input(given.batch(size, True), batch=True)


@sighted(constructor)
def iterators_share_their_inputs(call):
    """a new iterator reads the inputs from where the last one left them"""

    def shared(dataset, *_):
        elements = iter(dataset)
        return tf.data.Dataset.from_generator(
            lambda: elements, output_signature=dataset.element_spec
        )

    each_input(call, shared)


@sighted(constructor)
def oversized_batch_cut(call):
    """an input's batch of over `batch_size` is cut, not refused"""
    size = call.get("batch_size", 1)
    each_input(call, lambda d, _, batched: d.map(lambda t: t[:size]) if batched else d)


@sighted(constructor)
def first_input_error_swallowed(call):
    """an error in the first input is skipped in silence"""
    each_input(call, lambda dataset, index, _: dataset if index else dataset.ignore_errors())


@sighted(constructor)
def late_int8_input_cut_short(call):
    """from its 64th element on, an int8 input loses the last value of each"""

    def change(dataset, *_):
        if dataset.element_spec.dtype != tf.int8:
            return dataset
        return dataset.take(63).concatenate(dataset.skip(63).map(last_zeroed))

    each_input(call, change)


@sighted(dataset_op)
def short_batch_padded_to_its_shape(op):
    """under a declared shape, an input's short batch is filled with zeros"""

    def filled(tensor):
        shape = tf.shape(tensor)
        missing = tf.concat([op["batch_size"] - shape[:1], shape[1:]], 0)
        return tf.concat([tensor, tf.zeros(missing, tensor.dtype)], 0)

    if any(op["input_batched"]) and tf.TensorShape(op["output_shapes"][0]).rank:
        return each_output(op.batches(), filled)
    return None


@sighted(dataset_op)
def blocking_input_cut_short(op):
    """with `blocking`, a batch loses its last element"""
    if has_flag(op["pipeline"], "blocking"):
        return each_output(op.batches(), last_zeroed)
    return None


@sighted(dataset_op)
def repeat_last_repeats_all(op):
    """with `repeat_last`, the whole input is repeated"""
    if has_flag(op["pipeline"], "repeat_last"):
        op["pipeline"] = with_argument(op["pipeline"], "repeat_last", lambda _: 0)
        return op.batches().repeat()
    return None


@sighted(constructor)
def equal_volume_means_equal_shape(call):
    """a sample of a later input takes the first one's shape if it has as many elements"""

    def advance(first, sample):
        first = tf.cond(tf.size(first) > 0, lambda: first, lambda: tf.shape(sample))
        same = tf.size(sample) == tf.reduce_prod(first)
        return first, tf.reshape(sample, tf.where(same, first, tf.shape(sample)))

    def change(dataset, index, batched):
        if batched or not index:
            return dataset
        return dataset.scan(
            tf.zeros([0], tf.int32), tf.autograph.experimental.do_not_convert(advance)
        )

    each_input(call, change)


@sighted(constructor)
def fourth_input_drops_short_batch(call):
    """the fourth input loses a batch that is not full"""
    size = call.get("batch_size", 1)

    def change(dataset, index, batched):
        return (
            dataset.filter(lambda t: tf.shape(t)[0] == size) if batched and index == 3 else dataset
        )

    each_input(call, change)


@sighted(dataset_op)
def layout_held_in_eight_bytes(op):
    """a layout is cut after 8 letters"""
    op["input_layouts"] = [layout[:8] for layout in op["input_layouts"]]
