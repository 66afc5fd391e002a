"""Checks that two replicas of the pipeline get different shards of the data."""

from collections.abc import Iterator
from dataclasses import replace

from dalitf_harness.diagnosis.findings import Finding, Level
from dalitf_harness.isolation.child_process import CallFailed
from dalitf_harness.pipeline_check.arguments import SHARD_COUNTS, SHARD_IDS
from dalitf_harness.pipeline_check.comparison import compare, is_repeatable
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
    is_split = any(total > 1 for _, total in survey.shards.values())
    # Many pipelines use the GPU's number as the shard's. With a GPU, number 1 may not exist.
    indices = [*SHARD_IDS, *["device_id"] * (runner.settings.device == "cpu")]
    index, count = (next((n for n in each if n in names), None) for each in (indices, SHARD_COUNTS))
    counts = {count: _SHARDS} if count and not is_split else {}
    if index and (counts or is_split):
        yield from _try_replicas(runner, index, counts)
    elif count and _omits_shard_id(runner.with_arguments(counts)):
        summary = f"the pipeline takes {count}, but no shard_id: every replica reads the same"
        yield Finding("FAULT", summary, _ADVICE)
    else:
        has_index = index not in (None, "device_id")
        lacking = "num_shards" if has_index else "shard_id" if count else "shard_id and num_shards"
        remarks = [
            f"Here the reader {name} has shard {shard} of {total}."
            for name, (shard, total) in survey.shards.items()
            if total > 1
        ]
        summary = f"sharding is not tried: the pipeline takes no {lacking}"
        yield Finding("note", summary, "\n".join([*remarks, _ADVICE]))


def _omits_shard_id(replica: PipelineRunner) -> bool:
    """Whether a reader is split and never gets a shard, not even from the environment."""
    try:
        run = replica.with_target(keeps_device_id=True).run_standalone()
    except CallFailed:
        return False
    return any(run.shards[name][1] > 1 for name in run.readers_without_shard_id)


def _try_replicas(runner: PipelineRunner, index: str, counts: dict[str, int]) -> Iterator[Finding]:
    replicas = [runner.with_arguments({index: shard, **counts}) for shard in range(_SHARDS)]
    is_certain = index == "shard_id" or (index, *counts) == ("rank", "world_size")
    tried = ", ".join(f"{name}={value}" for name, value in {index: 1, **counts}.items())
    try:
        runs = [replica.run_standalone() for replica in replicas]
    except CallFailed as failure:
        summary = f"sharding is not tried: the pipeline does not run with {tried}"
        advice = (
            f"If it needs another number of shards, give that with --arg {next(iter(counts))}=N."
            if counts
            else ""
        )
        level: Level = "not run" if is_certain else "note"
        yield Finding(level, summary, advice, evidence=runner.evidence(failure))
        return
    findings = list(_sharding_faults(runs, replicas[0], index))
    has_fault = any(finding.level == "FAULT" for finding in findings)
    omits_shard_id = any(runs[1].shards[name][1] > 1 for name in runs[1].readers_without_shard_id)
    if has_fault and not (is_certain or omits_shard_id):
        yield Finding("note", f"sharding is not tried: {tried} does not choose a shard", _ADVICE)
        return
    yield from findings
    if has_fault or (findings and not runs[1].shards):
        return
    for shard, (replica, run) in enumerate(zip(replicas, runs, strict=True)):
        finding = next(blocking_problems(run), None) or compare(replica, run)
        if finding.level != "ok":
            yield replace(finding, summary=f"on shard {shard}, {finding.summary}")
            return
    yield Finding("ok", f"{_SHARDS} shards get different data, each the same as in DALI alone")


def _sharding_faults(
    runs: list[StandaloneRun], replica: PipelineRunner, index: str
) -> Iterator[Finding]:
    first, second = runs
    sharded = [name for name, shard in second.shards.items() if first.shards.get(name) != shard]
    sizes = {second.reader_sizes[name] for name in sharded}
    for name, (shard, count) in second.shards.items():
        if name in sharded:
            continue
        if count >= _SHARDS:
            summary = f"{index} does not reach the reader {name}: every replica reads shard {shard}"
            yield Finding("FAULT", summary, _ADVICE)
        else:
            # A reader of another size has other data, such as noise, that all replicas may share.
            level: Level = "note" if sizes and second.reader_sizes[name] not in sizes else "FAULT"
            summary = f"the reader {name} is not sharded: every replica reads all of its data"
            yield Finding(level, summary, _ADVICE)
    if second.shards or first.batches != second.batches:
        return
    has_own_seed = "seed" not in {*first.adjusted, *first.guesses}
    if has_own_seed and is_repeatable(replica, first):
        yield Finding("FAULT", f"{index} has no effect: every replica gets the same data", _ADVICE)
    else:
        yield Finding("note", f"with one seed, {index} has no effect on the data", _ADVICE)
