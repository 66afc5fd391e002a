"""Values cross the bridge unchanged."""

import tensorflow as tf
from hypothesis import strategies as st

from dalitf_conformance.support.arrays import DTYPES, noise, numbered
from dalitf_conformance.support.bridge import Bridge
from dalitf_conformance.support.data import read
from dalitf_conformance.support.expect import expect_batches, refused
from dalitf_conformance.support.marks import cases, requirement
from dalitf_conformance.support.oracles import cycled
from dalitf_conformance.support.properties import ForAll


@requirement("TYPE-001")
@cases("dtype", DTYPES)
def test_any_bits(bridge: Bridge, dtype: str) -> None:
    samples = noise(dtype, (6, 5, 7))
    dataset = bridge.dataset(bridge.pipeline(lambda: read(samples), 4), tf.as_dtype(dtype))
    expect_batches(bridge.take(dataset, 3), cycled(samples, batch_size=4, steps=3))


@requirement("TYPE-001")
def test_any_signature(bridge: Bridge, for_all: ForAll) -> None:
    def holds(dtypes: list[str]) -> None:
        outputs = [noise(dtype, (3, 2), seed) for seed, dtype in enumerate(dtypes)]
        pipeline = bridge.pipeline(lambda: [read(samples) for samples in outputs], 2)
        dataset = bridge.dataset(pipeline, tuple(map(tf.as_dtype, dtypes)))
        expect_batches(bridge.take(dataset, 2), cycled(*outputs, batch_size=2, steps=2))

    for_all(st.lists(st.sampled_from(DTYPES), min_size=1, max_size=5), holds, examples=20)


@requirement("TYPE-002")
@cases("declared", DTYPES[1:])
def test_mismatch(bridge: Bridge, declared: str) -> None:
    pipeline = bridge.pipeline(lambda: read(numbered(2, dtype="bool")), 2)
    with refused(f"bool declared as {declared}"):
        bridge.take(bridge.dataset(pipeline, tf.as_dtype(declared)), 1)


@requirement("TYPE-003")
def test_fewer_types_than_outputs(bridge: Bridge) -> None:
    pipeline = bridge.pipeline(lambda: (read(numbered(2)), read(numbered(3))), 2)
    with refused("two outputs, one declared type"):
        bridge.take(bridge.dataset(pipeline, tf.int64), 1)
