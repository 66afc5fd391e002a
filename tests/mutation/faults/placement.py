import tensorflow as tf

from mutation.mutants import blind, sighted
from mutation.seams import dataset_op
from mutation.tampering import each_output, last_zeroed


@blind(dataset_op)
def tolerant_copy_cut_short(op):
    """with `fail_on_device_mismatch=False`, outputs lose their last element"""
    if not op["fail_on_device_mismatch"]:
        return each_output(op.batches(), last_zeroed)
    return None


@blind(dataset_op)
def mismatch_flag_dropped(op):
    """`fail_on_device_mismatch` never reaches the op"""
    del op["fail_on_device_mismatch"]


@blind(dataset_op)
def no_device_means_first_gpu(op):
    """with several outputs, `device_id=None` means GPU 0"""
    if op["device_id"] < 0 and len(op["output_dtypes"]) > 1:
        op["device_id"] = 0


@blind(dataset_op)
def second_cpu_device_ignored(op):
    """a dataset that is placed on CPU:1 lands on CPU:0"""
    if tf.constant(0).device.endswith("CPU:1"):
        with tf.device("/cpu:0"):
            op.proceed()


@sighted(dataset_op)
def inputs_need_a_gpu(op):
    """with inputs, `device_id=None` means GPU 0"""
    if op["input_names"]:
        op["device_id"] = max(op["device_id"], 0)
