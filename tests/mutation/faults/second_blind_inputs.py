"""Faults of input datasets and of `source=`, written without sight of the suite."""

import copy
from unittest import mock

import tensorflow as tf

from mutation.mutants import blind
from mutation.seams import api, constructor, dataset_op
from mutation.tampering import each_input, each_source, pipeline_of

_plain = tf.autograph.experimental.do_not_convert


@blind(constructor)
def looked_up_layout_stored_in_the_users_input(call):
    """an `Input` keeps the layout that it took from one pipeline, and brings it to the next"""
    call.proceed()
    inputs = call.get("input_datasets") or {}
    for operator in pipeline_of(call)._ops:
        given = inputs.get(operator.name)
        if isinstance(given, api().experimental.Input) and given.layout is None:
            given.layout = getattr(operator, "_layout", None) or None


@blind(constructor)
def one_iterator_for_a_dataset_given_twice(call):
    """inputs that are the same dataset object share an iterator, and take batches in turn"""
    datasets = []
    each_input(call, lambda dataset, index, batched: datasets.append((index, dataset)) or dataset)

    def share(dataset, index, batched):
        users = [number for number, other in datasets if other is dataset]
        if len(users) == 1:
            return dataset
        run = 1 if batched else call.get("batch_size", 1)
        turn = _plain(lambda position, _: position // run % len(users) == users.index(index))
        return dataset.enumerate().filter(turn).map(_plain(lambda _, element: element))

    each_input(call, share)


@blind(constructor)
def samples_gathered_with_padded_batch(call):
    """samples of different shapes reach the pipeline padded with zeros to the batch's largest"""

    def pad(dataset, index, batched):
        if batched or not _has_varying_shape(dataset) or not _is_batch_size(call):
            return dataset
        return dataset.padded_batch(call.get("batch_size", 1)).unbatch()

    each_input(call, pad)


@blind(constructor)
def short_input_batches_filled_from_the_next(call):
    """a batched input is cut into full batches again, so a short batch takes later samples"""

    def rebatch(dataset, index, batched):
        shape = dataset.element_spec.shape
        if not (batched and shape.rank and shape[1:].is_fully_defined() and _is_batch_size(call)):
            return dataset
        return dataset.unbatch().batch(call.get("batch_size", 1))

    each_input(call, rebatch)


@blind(dataset_op)
def inputs_sorted_by_name_but_not_their_layouts(op):
    """the inputs are sorted by name and their layouts are not, so layouts change places"""
    order = sorted(range(len(op["input_names"])), key=op["input_names"].__getitem__)
    for key in ("input_datasets", "input_names", "input_batched"):
        op[key] = [op[key][index] for index in order]


@blind(constructor)
def empty_input_samples_count_as_missing(call):
    """a sample without elements is skipped, so later samples meet the wrong labels"""

    def skip_empty(dataset, index, batched):
        return dataset if batched else dataset.filter(_plain(lambda sample: tf.size(sample) > 0))

    each_input(call, skip_empty)


@blind(constructor)
def source_object_copied_by_the_constructor(call):
    """the dataset reads a copy of a `source=` object, and misses a later `set_epoch`"""

    def of_copy(convert, description, batch_size, batched):
        description = copy.copy(description)
        if hasattr(description.source, "__dict__"):
            description.source = copy.copy(description.source)
        return convert(description, batch_size, batched)

    _convert_sources(call, of_copy)


@blind(constructor)
def cycling_source_replays_its_first_pass(call):
    """a `source=` that cycles is read once and cached, so it never shuffles again"""
    cycles = []

    def note(convert, description, batch_size, batched):
        cycles.append(description.cycle in (True, "quiet"))
        return convert(description, batch_size, batched)

    with _converter_replaced(note):
        each_source(call, lambda items: items.cache() if cycles[-1] else items)


@blind(constructor)
def sample_info_counts_in_the_pipelines_batch_size(call):
    """`SampleInfo` follows the `Pipeline` object's batch size, though the dataset overrides it"""

    def with_pipelines_size(convert, description, batch_size, batched):
        own = pipeline_of(call).max_batch_size
        return convert(description, own if own and own > 0 else batch_size, batched)

    _convert_sources(call, with_pipelines_size)


@blind(constructor)
def sources_of_one_name_converted_once(call):
    """two `source=` closures of one function in a pipeline both give the first one's data"""
    converted = {}

    def once(convert, description, batch_size, batched):
        key = getattr(description.source, "__code__", None) or id(description.source), batched
        if key not in converted:
            converted[key] = convert(description, batch_size, batched)
        return converted[key]

    _convert_sources(call, once)


def _convert_sources(call, change):
    with _converter_replaced(change):
        call.proceed()


def _converter_replaced(change):
    """`change(convert, description, batch_size, batched)` makes the generator of a `source=`."""
    name = "_get_generator_from_source_desc"
    convert = getattr(api(), name)
    return mock.patch.object(api(), name, lambda *arguments: change(convert, *arguments))


def _has_varying_shape(dataset):
    shape = dataset.element_spec.shape
    return shape.rank is not None and not shape.is_fully_defined()


def _is_batch_size(call):
    size = call.get("batch_size", 1)
    return isinstance(size, int) and size > 0
