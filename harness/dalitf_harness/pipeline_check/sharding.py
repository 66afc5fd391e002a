"""Checks that two replicas of the pipeline get different shards of the data."""

from collections.abc import Iterator
from dataclasses import replace

from dalitf_harness.diagnosis.findings import Finding
from dalitf_harness.isolation.child_process import CallFailed
from dalitf_harness.pipeline_check.arguments import SHARD_COUNTS, SHARD_IDS
from dalitf_harness.pipeline_check.comparison import compare
from dalitf_harness.pipeline_check.pitfalls import blocking_problems
from dalitf_harness.pipeline_check.runner import PipelineRunner
from dalitf_harness.pipeline_check.standalone_run import StandaloneRun

_SHARDS = 2
_ADVICE = (
    "tf.distribute does not shard a DALI dataset. Make one pipeline for each replica, and\n"
    "give every reader both shard_id and num_shards."
)


def try_sharding(runner: PipelineRunner, survey: StandaloneRun) -> Iterator[Finding]:
    names = {*survey.parameters, *runner.target.arguments}
    index, count = (
        next((n for n in each if n in names), None) for each in (SHARD_IDS, SHARD_COUNTS)
    )
    if index and count:
        replicas = [
            runner.with_arguments({index: shard, count: _SHARDS}) for shard in range(_SHARDS)
        ]
        yield from _try_replicas(replicas)
    elif count and "device_id" not in names:  # With device_id, that may be the shard's number.
        summary = f"the pipeline takes {count}, but no shard_id: every replica reads the same"
        yield Finding("FAULT", summary, _ADVICE)
    else:
        lacking = "num_shards" if index else "shard_id" if count else "shard_id and num_shards"
        remarks = [
            f"The reader {name} has num_shards={total}, and every replica has shard {shard}."
            for name, (shard, total) in survey.shards.items()
            if total > 1 and "device_id" not in names
        ]
        summary = f"sharding is not tried: the pipeline takes no {lacking}"
        yield Finding("note", summary, "\n".join([*remarks, _ADVICE]))


def _try_replicas(replicas: list[PipelineRunner]) -> Iterator[Finding]:
    try:
        runs = [replica.run_standalone() for replica in replicas]
    except CallFailed as failure:
        summary = f"the pipeline fails in DALI alone when it is split into {_SHARDS} shards"
        yield Finding("FAULT", summary, evidence=replicas[0].evidence(failure))
        return
    if faults := list(_sharding_faults(runs)):
        yield from faults
        return
    for shard, (replica, run) in enumerate(zip(replicas, runs, strict=True)):
        finding = next(blocking_problems(run), None) or compare(replica, run)
        if finding.level != "ok":
            yield replace(finding, summary=f"on shard {shard} of {_SHARDS}, {finding.summary}")
            return
    yield Finding("ok", f"{_SHARDS} shards get different data, each the same as in DALI alone")


def _sharding_faults(runs: list[StandaloneRun]) -> Iterator[Finding]:
    for name, (shard, count) in runs[1].shards.items():
        if count < _SHARDS:
            summary = f"the reader {name} is not sharded: every replica reads all of its data"
            yield Finding("FAULT", summary, _ADVICE)
        elif runs[0].shards.get(name) == (shard, count):
            summary = (
                f"shard_id does not reach the reader {name}: every replica reads shard {shard}"
            )
            yield Finding("FAULT", summary, _ADVICE)
    if not runs[1].shards and runs[0].batches == runs[1].batches:
        yield Finding("FAULT", "shard_id has no effect: every replica gets the same data", _ADVICE)
