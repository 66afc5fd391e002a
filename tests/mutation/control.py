"""Every seam and every kind of wrapping at once, with no fault. It has to survive the suite."""

from mutation import seams
from mutation.tampering import at_steps, each_input, each_output, each_source, with_argument


def _idle(call):
    pass


def _wrap_outputs(op):
    op["pipeline"] = with_argument(op["pipeline"], "shard_id", lambda value: value)
    return at_steps(each_output(op.batches(), lambda t: t), lambda step: step > 2, lambda t: t)


def _wrap_inputs(call):
    each_input(call, lambda dataset, index, batched: dataset.map(lambda *element: element[0]))
    each_source(call, lambda items: items)


NO_FAULTS = [
    (seams.dataset_op, _wrap_outputs),
    (seams.constructor, _wrap_inputs),
    (seams.legacy_op, _idle),
    (seams.legacy_wrapper, _idle),
    (seams.new_iterator, _idle),
    (seams.next_batch, _idle),
    (seams.save, _idle),
    (seams.iterator_state, _idle),
    (seams.restore, _idle),
]
