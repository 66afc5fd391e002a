"""Faults of saving and restoring, written without sight of the suite."""

import tensorflow as tf

from mutation.mutants import blind
from mutation.seams import combined, iterator_state, new_iterator, restore, save

_states_in_this_save = []


def _remember_dataset(call):
    call.life.dataset = call.args[1]


def _forget_state(call):
    call.life.cached = None


def _note_restore(call):
    if tf.executing_eagerly():
        call.life.restored = None
        before = call.iterator._serialize_to_tensors()
        call.proceed()
        call.life.restored = _as_bytes(call.iterator._serialize_to_tensors()), before


def _store_state_in_dataset(call):
    if tf.executing_eagerly():
        call.proceed()
        vars(call.life.dataset)["restored"] = _tensors_of(call)


def _during_save(call):
    _states_in_this_save.append({})
    try:
        call.proceed()
    finally:
        _states_in_this_save.pop()


@blind(combined(iterator_state, (restore, _forget_state)))
def saved_state_misses_steps_in_a_function(call):
    """the state is cached until an eager step, so steps in a `tf.function` are not saved"""
    if not tf.executing_eagerly():
        return None
    cached = getattr(call.life, "cached", None)
    if not cached or cached[0] != call.life.steps:
        call.life.cached = cached = call.life.steps, call.proceed()
    return dict(cached[1])


@blind(restore)
def repeated_restore_of_one_state_skipped(call):
    """an iterator ignores the state that it restored last, so it can go back only once"""
    if tf.executing_eagerly():
        state = _as_bytes(_tensors_of(call))
        if state == getattr(call.life, "last_restored", None):
            call.result = None
        else:
            call.proceed()
            call.life.last_restored = state


@blind(combined(iterator_state, (restore, _note_restore)))
def save_before_the_first_step_undoes_a_restore(call):
    """a restore waits for the next step, so a save before that step writes the old position"""
    restored = tf.executing_eagerly() and getattr(call.life, "restored", None)
    return dict(restored[1]) if restored and _as_bytes(call.proceed()) == restored[0] else None


@blind(combined(new_iterator, (restore, _store_state_in_dataset)))
def restored_state_kept_by_the_dataset(call):
    """after a restore, each new iterator of that dataset also starts at the restored position"""
    _remember_dataset(call)
    if tf.executing_eagerly() and (state := vars(call.life.dataset).get("restored")):
        call.iterator._restore_from_tensors(state)


@blind(combined(iterator_state, (new_iterator, _remember_dataset), (save, _during_save)))
def iterators_of_a_dataset_saved_under_one_key(call):
    """two iterators of one dataset in a checkpoint are both saved at the first one's position"""
    if not _states_in_this_save:
        return None
    return dict(_states_in_this_save[-1].setdefault(id(call.life.dataset), call.proceed()))


@blind(combined(save, (new_iterator, _remember_dataset)))
def failed_save_rewinds_the_iterator(call):
    """a save that fails rebuilds the pipeline, so the iterator starts again"""
    try:
        call.proceed()
    except tf.errors.OpError:
        tf.raw_ops.MakeIterator(
            dataset=tf.data.experimental.to_variant(call.life.dataset),
            iterator=call.iterator._iterator_resource,
        )
        raise


def _tensors_of(call):
    return call.args[1] if len(call.args) > 1 else call["restored_tensors"]


def _as_bytes(state):
    return tf.io.serialize_tensor(state["_STATE"]).numpy()
