import tensorflow as tf

from mutation.mutants import blind, sighted
from mutation.seams import iterator_state, restore, save

_saved_here = []


@blind(restore)
def restore_skips_a_batch(call):
    """a restored iterator is one batch ahead"""
    _restore_one_ahead(call)


@blind(restore)
def deep_queue_restores_ahead(call):
    """with a queue of 4 or more, a restored iterator is one batch ahead"""
    if call.life.arguments.get("prefetch_queue_depth", 2) >= 4:
        _restore_one_ahead(call)


@blind(restore)
def shallow_queue_restores_ahead(call):
    """with a queue of 1, a restored iterator is one batch ahead"""
    if call.life.arguments.get("prefetch_queue_depth") == 1:
        _restore_one_ahead(call)


@blind(restore)
def restore_into_used_iterator_ignored(call):
    """an iterator that has yielded ignores a restore"""
    return [] if call.life.steps else None


@blind(restore)
def third_restore_ignored(call):
    """an iterator can be restored only twice"""
    call.life.restores = getattr(call.life, "restores", 0) + 1
    return [] if call.life.restores > 2 else None


def _saves_and_restores(advice):
    save(lambda call: _saved_here.append(True))
    restore(advice)


@blind(_saves_and_restores)
def state_stays_in_the_process(call):
    """a process that saved nothing ignores a restore"""
    return None if _saved_here else []


@blind(save)
def save_consumes_a_batch(call):
    """the iterator that was saved loses its next batch"""
    call.proceed()
    call.iterator.get_next_as_optional()


@blind(save)
def late_save_is_ahead(call):
    """after 100 steps, a checkpoint is one batch ahead"""
    if call.life.steps >= 100:
        call.iterator.get_next_as_optional()


@blind(save)
def save_before_first_step_is_ahead(call):
    """a checkpoint of an unused iterator is one batch ahead"""
    if call.life.steps == 0 and call.life.number == 1:
        call.iterator.get_next_as_optional()


@blind(iterator_state)
def second_save_repeats_first(call):
    """an iterator that has yielded saves the same state ever after"""
    if call.life.steps and not hasattr(call.life, "state"):
        call.life.state = call.proceed()
    return getattr(call.life, "state", None)


@blind(iterator_state)
def save_with_inputs_accepted(call):
    """an iterator with inputs saves an empty state, and is not refused"""
    return _empty_if_refused(call) if call.life.arguments.get("input_datasets") else None


@blind(iterator_state)
def save_without_checkpointing_accepted(call):
    """a pipeline without `enable_checkpointing` saves an empty state, and is not refused"""
    return None if call.life.arguments.get("input_datasets") else _empty_if_refused(call)


@sighted(save)
def refused_save_loses_a_batch(call):
    """an iterator whose save is refused loses its next batch"""
    try:
        call.proceed()
    except tf.errors.OpError:
        call.iterator.get_next_as_optional()
        raise


def _restore_one_ahead(call):
    call.proceed()
    call.iterator.get_next_as_optional()


def _empty_if_refused(call):
    try:
        return call.proceed()
    except tf.errors.OpError:
        return iter(tf.data.Dataset.range(0))._serialize_to_tensors()
