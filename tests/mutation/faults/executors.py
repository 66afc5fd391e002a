import threading
import weakref

from mutation.mutants import blind, sighted
from mutation.seams import constructor, dataset_op, new_iterator, next_batch
from mutation.tampering import at_steps, each_output, last_zeroed, pipeline_of, rotated

_latest = threading.local()


@blind(dataset_op)
def deep_queue_loses_first_batch(op):
    """with a queue of 8 or more, the first batch is lost"""
    return op.batches().skip(1) if op["prefetch_queue_depth"] >= 8 else None


@blind(dataset_op)
def shallow_queue_overwrites(op):
    """with a queue of 1, batches from the fourth on lose their last element"""
    if op["prefetch_queue_depth"] == 1:
        return at_steps(op.batches(), lambda step: step >= 3, last_zeroed)
    return None


@blind(dataset_op)
def uneven_separated_queues_lose_a_batch(op):
    """the separated executor loses a batch if its CPU queue is the shorter one"""
    if op["exec_separated"] and op["cpu_prefetch_queue_depth"] < op["gpu_prefetch_queue_depth"]:
        return op.batches().skip(1)
    return None


@blind(dataset_op)
def static_executor_reorders_late(op):
    """the pipelined executor puts the samples of its 20th batch out of order"""
    if not op["exec_dynamic"] and not op["exec_separated"]:
        return at_steps(op.batches(), lambda step: step == 19, rotated)
    return None


@blind(dataset_op)
def many_threads_reorder(op):
    """with over 4 threads, samples are out of order"""
    return each_output(op.batches(), rotated) if op["num_threads"] > 4 else None


@blind(dataset_op)
def num_threads_dropped(op):
    """the pipeline always gets one thread"""
    op["num_threads"] = min(op["num_threads"], 1)


@blind(dataset_op)
def queue_depth_dropped(op):
    """a queue is never deeper than 2"""
    op["prefetch_queue_depth"] = min(op["prefetch_queue_depth"], 2)


@blind(dataset_op)
def exec_dynamic_dropped(op):
    """the dynamic executor is never used"""
    if not op["exec_separated"]:
        op["exec_dynamic"] = False


@blind(dataset_op)
def separated_depths_swapped(op):
    """the CPU and GPU queue depths change places"""
    cpu, gpu = "cpu_prefetch_queue_depth", "gpu_prefetch_queue_depth"
    op[cpu], op[gpu] = op[gpu], op[cpu]


@blind(next_batch)
def interleaved_iterators_interfere(call):
    """an iterator loses a batch if another was stepped since its own third step"""
    if call.life.steps == 3 and getattr(_latest, "life", call.life) is not call.life:
        call.iterator.get_next_as_optional()
    _latest.life = call.life


@blind(next_batch)
def change_of_thread_loses_a_batch(call):
    """an iterator loses a batch when another thread takes it over"""
    thread = threading.get_ident()
    if getattr(call.life, "thread", thread) != thread:
        call.iterator.get_next_as_optional()
    call.life.thread = thread


@sighted(dataset_op)
def exec_dynamic_forced(op):
    """the dynamic executor replaces the pipelined one"""
    op["exec_dynamic"] = not op["exec_separated"]


@sighted(dataset_op)
def merged_samples_out_of_order(op):
    """after a conditional, samples are out of order"""
    return each_output(op.batches(), rotated) if b"Merge" in op["pipeline"] else None


@sighted(constructor)
def memory_statistics_refused(call):
    """a pipeline with `enable_memory_stats` is refused"""
    if pipeline_of(call).enable_memory_stats:
        raise ValueError("memory statistics are not built in")


@sighted(new_iterator)
def new_iterator_steps_the_last(call):
    """making an iterator costs the one that was made before it a batch"""
    if earlier := getattr(_latest, "iterator", lambda: None)():
        earlier.get_next_as_optional()
    _latest.iterator = weakref.ref(call.iterator)
