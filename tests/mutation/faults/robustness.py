import os

import tensorflow as tf

from mutation.mutants import blind, sighted
from mutation.seams import combined, constructor, dataset_op, new_iterator, next_batch
from mutation.tampering import at_steps, each_source, last_zeroed

_leaked = []


@blind(next_batch)
def late_error_ends_the_data(call):
    """an error after the first batch looks like the end"""
    if call.life.steps and (error := _error_of(call)):
        raise tf.errors.OutOfRangeError(None, None, "End of sequence") from error


@blind(next_batch)
def error_repeats_last_batch(call):
    """in place of an error, the last good batch comes again"""
    if hasattr(call.life, "last") and _error_of(call):
        return call.life.last
    call.life.last = call.result if hasattr(call.life, "last") else call.proceed()
    return None


@blind(next_batch)
def error_loses_its_cause(call):
    """errors of the pipeline say only that it failed"""
    if error := _error_of(call):
        raise type(error)(None, None, "DALI failed") from None


@blind(next_batch)
def second_error_aborts(call):
    """an iterator's second error aborts the process"""
    if error := _error_of(call):
        if hasattr(call.life, "has_failed"):
            os.abort()
        call.life.has_failed = True
        raise error


@blind(next_batch)
def every_eighth_batch_leaks(call):
    """every eighth batch is never freed"""
    if call.life.steps % 8 == 7:
        _leaked.append(call.proceed())


@blind(next_batch)
def each_step_leaks_16_kib(call):
    """each step leaks 16 KiB"""
    _leaked.append(b"x" * 16384)


@blind(new_iterator)
def each_iterator_leaks_a_mib(call):
    """each iterator leaks 1 MiB"""
    _leaked.append(b"x" * 2**20)


@blind(new_iterator)
def each_iterator_leaks_a_descriptor(call):
    """each iterator leaves a file open"""
    os.open(os.devnull, os.O_RDONLY)


@blind(next_batch)
def failed_iterator_never_freed(call):
    """an iterator that met an error keeps its pipeline and threads for ever"""
    if error := _error_of(call):
        _leaked.append(call.iterator)
        raise error


@sighted(next_batch)
def failed_batch_skipped(call):
    """in place of an error, the next batch comes"""
    if _error_of(call):
        call.proceed()


@sighted(next_batch)
def step_after_an_error_aborts(call):
    """the step after an error aborts the process"""
    if hasattr(call.life, "has_failed"):
        os.abort()
    if error := _error_of(call):
        call.life.has_failed = True
        raise error


@sighted(next_batch)
def error_spreads_to_other_iterators(call):
    """once an iterator has failed, every iterator of its dataset repeats the error"""
    if error := call.life.arguments.get("error") or _error_of(call):
        call.life.arguments["error"] = error
        raise error


def _note_sources(call):
    sources = []
    each_source(call, lambda items: sources.append(items) or items)
    if sources:
        call.args[0].origin.arguments["has_source"] = True


@sighted(combined(next_batch, (constructor, _note_sources)))
def batches_of_a_source_leak(call):
    """with a `source=` in the pipeline, no batch is freed"""
    if call.life.arguments.get("has_source"):
        _leaked.append(call.proceed())


@sighted(dataset_op)
def step_8192_cut_short(op):
    """every 8,192nd batch loses its last element"""
    return at_steps(op.batches(), lambda step: step % 8192 == 8191, last_zeroed)


def _error_of(call):
    try:
        call.proceed()
    except tf.errors.OutOfRangeError:
        raise
    except tf.errors.OpError as error:
        return error
    return None
