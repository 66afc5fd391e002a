"""Checkpoints that are damaged, or belong to something else."""

from pathlib import Path

import tensorflow as tf

from dalitf_conformance.areas.checkpoint.cases import CheckpointCase
from dalitf_conformance.areas.checkpoint.damage import DAMAGES, damaged_copies
from dalitf_conformance.areas.checkpoint.saving import (
    advanced,
    expect_next,
    expect_unmoved_or_restored,
    restore,
    save,
)
from dalitf_conformance.support.bridge import Bridge
from dalitf_conformance.support.expect import refused
from dalitf_conformance.support.marks import cases, requirement

CASE = CheckpointCase("two_readers")


@requirement("CKPT-012")
@cases("damage", DAMAGES)
def test_damaged_state(cpu_bridge: Bridge, folder: Path, damage: str) -> None:
    """An exact restore passes too: the damage may have hit a part that is not needed."""
    dataset, expected = CASE.dataset(cpu_bridge), CASE.batches(cpu_bridge, 8)
    intact = save(advanced(cpu_bridge, dataset, 4), folder)
    iterator = cpu_bridge.iterate(dataset)
    restore(iterator, next(damaged_copies(intact, lambda tensor: tensor)))
    expect_next(cpu_bridge, iterator, expected[4:], "restored from an undamaged copy")
    for prefix in damaged_copies(intact, DAMAGES[damage]):
        iterator = advanced(cpu_bridge, dataset, 1)
        expect_unmoved_or_restored(cpu_bridge, iterator, prefix, expected, 1, 4)


@requirement("CKPT-012")
@cases("origin", ["fewer_operators", "other_operators", "other_dataset"])
def test_checkpoint_of(cpu_bridge: Bridge, folder: Path, origin: str) -> None:
    other = {
        "fewer_operators": lambda: CheckpointCase("shuffled").dataset(cpu_bridge),
        "other_operators": lambda: CheckpointCase("random").dataset(cpu_bridge),
        "other_dataset": lambda: tf.data.Dataset.from_tensor_slices(([1, 2, 3, 4, 5],)),
    }[origin]()
    prefix = save(advanced(cpu_bridge, other, 4), folder)
    iterator = advanced(cpu_bridge, CASE.dataset(cpu_bridge), 1)
    with refused(f"a checkpoint of {origin.replace('_', ' ')}"):
        restore(iterator, prefix)
    expect_next(cpu_bridge, iterator, CASE.batches(cpu_bridge, 6)[1:], "after the refusal")
