"""Faults that show only when a dataset is part of a larger program."""

import tensorflow as tf

from mutation.mutants import sighted
from mutation.patches import patch
from mutation.seams import constructor, dataset_op
from mutation.tampering import each_input, each_source

patch(
    "source_rewound_after_its_first_item",
    "programs",
    "as in the reference of 0.1.0, `iter` is called again on a `source` that it rewinds",
    (
        "sources.py",
        "        rest = self._open()\n",
        "        once = node.source.kind.name == 'ITERABLE' and not node.source.cycle\n"
        "        rest = iter(node.source.source) if once else self._open()\n",
    ),
)

_handles = {}


@sighted(dataset_op)
def handle_cached_without_its_inputs(op):
    """eager datasets with equal attributes share one handle, whatever their inputs are"""
    if tf.executing_eagerly():
        key = repr({name: value for name, value in op.items() if name != "input_datasets"})
        # Only the last one is kept, so the fault needs two datasets that are made in a row.
        if key not in _handles:
            _handles.clear()
            _handles[key] = op.proceed()
        op.result = _handles[key]


@sighted(constructor)
def sources_cached(call):
    """the items of a `source` are cached, so later epochs and cycles repeat the first"""
    each_source(call, lambda dataset: dataset.cache())


@sighted(constructor)
def inputs_cached(call):
    """inputs are cached, so later epochs are not shuffled again"""
    each_input(call, lambda dataset, *_: dataset.cache())


@sighted(constructor)
def failing_element_of_an_input_skipped(call):
    """an element of an input that fails is skipped"""
    each_input(call, lambda dataset, *_: dataset.ignore_errors())
