"""Optimizations and refactorings that go wrong only for one kind of dataset, or in one program."""

import ctypes
import os
import struct

import numpy as np
import tensorflow as tf

from mutation.mutants import sighted
from mutation.patches import patch
from mutation.seams import (
    api,
    around,
    constructor,
    dataset_op,
    legacy_op,
    legacy_wrapper,
    on_import,
)
from mutation.tampering import at_steps, each_input, each_source, last_zeroed, pipeline_of, where

_MXCSR_OFFSET, _FLUSH_TO_ZERO = 28, 0x8040


@sighted(dataset_op)
def size_held_in_an_int(op):
    """an output of 2 to 4 GiB is not copied, because its size is negative as an `int`"""
    if op["output_dtypes"][0] != tf.uint8:
        return None
    return where(op, lambda t: tf.size(t, tf.int64) // 2**31 == 1, tf.zeros_like)


@sighted(dataset_op)
def no_prefetch_without_inputs(op):
    """a dataset without inputs does not fill its queue"""
    if not op["input_datasets"]:
        op["prefetch_queue_depth"] = 1


@sighted(legacy_op)
def legacy_op_does_not_prefetch(op):
    """the legacy op does not fill its queue"""
    op["gpu_prefetch_queue_depth"] = 1


@sighted(on_import)
def import_sets_flush_to_zero():
    """the library is linked with -ffast-math, so loading it sets flush-to-zero"""
    libm, state = ctypes.CDLL("libm.so.6"), ctypes.create_string_buffer(32)
    libm.fegetenv(state)
    (mode,) = struct.unpack_from("I", state, _MXCSR_OFFSET)
    struct.pack_into("I", state, _MXCSR_OFFSET, mode | _FLUSH_TO_ZERO)
    libm.fesetenv(state)


@sighted(on_import)
def import_starts_tensorflow():
    """the import runs an op, after which a program cannot configure its devices"""
    tf.constant(0)


@sighted(on_import)
def import_sets_a_variable():
    """the import sets an environment variable that child processes inherit"""
    os.putenv("OMP_NUM_THREADS", "1")


@sighted(constructor)
def dataset_seeds_numpy(call):
    """making a dataset seeds NumPy's global generator"""
    np.random.seed(0)


@sighted(constructor)
def missing_seed_becomes_zero(call):
    """a pipeline without a seed gets the seed 0"""
    pipeline = pipeline_of(call)
    if getattr(pipeline, "_seed", 0) in (None, -1):
        pipeline._seed = 0


@sighted(constructor)
def inputs_remember_the_batch_size(call):
    """a pipeline keeps the batch size of the first dataset with inputs that used it"""
    if call.get("input_datasets") and "batch_size" in call:
        call["batch_size"] = vars(pipeline_of(call)).setdefault("first_size", call["batch_size"])


@sighted(constructor)
def source_is_cached(call):
    """the items of a `source` are cached after its first epoch"""
    each_source(call, lambda items: items.cache())


@sighted(constructor)
def input_is_probed(call):
    """the first element of each input is read early, to validate it"""

    def probed(dataset, index, batched):
        if tf.executing_eagerly():
            next(iter(dataset), None)
        return dataset

    each_input(call, probed)


@sighted(constructor)
def cycle_raise_repeats(call):
    """`cycle='raise'` is taken for `cycle=True`"""
    for output in getattr(pipeline_of(call), "_graph_out", None) or ():
        description = getattr(output.source._op, "_source_desc", None)
        if description and description.cycle == "raise":
            description.cycle = True


@sighted(dataset_op)
def shapes_ignored_for_a_source(op):
    """declared shapes are not passed on if the pipeline has a `source`"""
    if any(name.startswith("__") for name in op["input_names"]):
        op["output_shapes"] = [tf.TensorShape(None)] * len(op["output_shapes"])


@sighted(dataset_op)
def separated_inputs_wrong_and_then_refused(op):
    """under the separated executor, inputs give wrong batches and then an error"""
    if op["exec_separated"] and op["input_datasets"]:
        op["exec_separated"] = False
        wrong = at_steps(op.batches(), lambda step: step >= 0, last_zeroed)
        return at_steps(wrong, lambda step: step >= 2, lambda t: tf.reshape(t, [-1, 1000003]))
    return None


@sighted(on_import)
def options_allow_any_order():
    """the dataset's options turn determinism off, so a later parallel `map` reorders batches"""

    def unordered(call):
        call.proceed().deterministic = False

    around(api(), "dataset_options", unordered)


@sighted(legacy_wrapper)
def sparse_list_is_extended_in_place(call):
    """the caller's `sparse` list is padded in place"""
    if sparse := call.get("sparse"):
        sparse += [False] * (len(call["dtypes"]) - len(sparse))


patch(
    "checkpoint_key_renamed",
    "checkpoint",
    "the state is saved under a new key, so checkpoints of NVIDIA's build no longer restore",
    ("native/checkpoint.cc", 'kNvidiaKey[] = "checkpoint"', 'kNvidiaKey[] = "state"'),
)

patch(
    "input_batched_inverted",
    "graph",
    "the API and the op both invert `input_batched`, so stored graphs change their meaning",
    ("dataset.py", "int(bool(each.batch))", "int(not each.batch)"),
    ("native/dataset_op.cc", "batched[i] != 0", "batched[i] == 0"),
)

patch(
    "shared_output_may_be_overwritten",
    "batching",
    "TensorFlow may compute in place in memory that DALI uses again",
    ("native/shared_buffer.h", "override { return false; }", "override { return true; }"),
)

patch(
    "pipeline_checkpoint_dropped",
    "checkpoint",
    "a pipeline's own `checkpoint` is ignored",
    ("pipelines.py", "if pipeline._checkpoint is not None:", "if False:"),
    waivers=False,
)
