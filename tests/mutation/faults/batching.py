import tensorflow as tf

from mutation.mutants import blind, sighted
from mutation.seams import constructor, dataset_op, new_iterator, next_batch
from mutation.tampering import at_steps, each_batch, each_output, last_zeroed, pipeline_of, rotated

_by_length = {}


@blind(dataset_op)
def sample_index_held_in_a_byte(op):
    """in a batch of over 256, sample 256 is sample 0 again"""
    if op["batch_size"] > 256:
        return each_output(op.batches(), lambda t: tf.gather(t, tf.range(tf.shape(t)[0]) % 256))
    return None


@blind(dataset_op)
def odd_large_batch_cut_short(op):
    """an odd batch of over 32 loses its last element"""
    if op["batch_size"] > 32 and op["batch_size"] % 2:
        return each_output(op.batches(), last_zeroed)
    return None


@blind(dataset_op)
def third_output_out_of_order(op):
    """the samples of the third output do not line up with the others'"""
    if len(op["output_dtypes"]) > 2:
        return each_batch(op.batches(), lambda ts: [*ts[:2], rotated(ts[2]), *ts[3:]])
    return None


@blind(dataset_op)
def step_256_out_of_order(op):
    """the samples of every 256th batch are out of order"""
    return at_steps(op.batches(), lambda step: step % 256 == 255, rotated)


@blind(next_batch)
def batch_1000_lost(call):
    """the thousandth batch is skipped"""
    if call.life.steps == 999:
        call.proceed()
        call.proceed()


@blind(constructor)
def pipeline_batch_size_wins(call):
    """a pipeline's smaller batch size overrides the dataset's"""
    if 0 < _own_batch_size(call) < call.get("batch_size", 1):
        call["batch_size"] = _own_batch_size(call)


@blind(constructor)
def default_batch_size_from_pipeline(call):
    """without `batch_size` the pipeline's is taken, not 1"""
    if _own_batch_size(call) > 0:
        call.setdefault("batch_size", _own_batch_size(call))


@blind(new_iterator)
def second_iterator_starts_late(call):
    """a dataset's second iterator begins at the second batch"""
    if call.life.number == 2:
        call.iterator.get_next_as_optional()


@blind(new_iterator)
def fourth_iterator_starts_late(call):
    """from the fourth on, a dataset's iterators begin at the second batch"""
    if call.life.number >= 4:
        call.iterator.get_next_as_optional()


@sighted(constructor)
def seed_off_by_one(call):
    """the pipeline runs with the next seed"""
    pipeline_of(call)._seed += 1


@sighted(dataset_op)
def pipelines_cached_by_length(op):
    """a pipeline is taken for an earlier one whose definition is as long"""
    op["pipeline"] = _by_length.setdefault(len(op["pipeline"]), op["pipeline"])


@sighted(dataset_op)
def definition_cut_at_a_mib(op):
    """no more than 1 MiB of a serialized pipeline is read"""
    op["pipeline"] = op["pipeline"][: 2**20]


@sighted(constructor)
def take_counts_samples(call):
    """`take(n)` gives n samples, not n batches"""
    call.proceed()
    take = call.args[0].take
    vars(call.args[0])["take"] = lambda count: take(count // call.get("batch_size", 1))


def _own_batch_size(call):
    return getattr(pipeline_of(call), "max_batch_size", None) or 0
