"""A custom training loop whose weights count how often each sample was seen."""

from typing import Any

import numpy as np
import tensorflow as tf

from dalitf_conformance.areas.sharding.layout import ShardLayout
from dalitf_conformance.support.expect import expect_array
from dalitf_conformance.support.replicas import lasting_iterator


def expect_counted(
    strategy: Any, distributed: Any, layout: ShardLayout, kind: str, steps: int
) -> None:
    """After each step, every replica's weights include the batches of all shards, once each."""
    shards = [layout.batches(shard, steps, kind) for shard in range(layout.shards)]
    size = layout.samples * len(shards[0][0])
    with strategy.scope():
        weights = tf.Variable(tf.zeros(size), aggregation=tf.VariableAggregation.SUM)

    def ascend(*outputs: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            score = tf.reduce_sum(tf.one_hot(tf.concat(outputs, 0), size) * weights)
        weights.assign_add(tape.gradient(score, weights))

    train = tf.function(lambda it: strategy.run(ascend, next(it)), autograph=False)
    iterator = lasting_iterator(distributed)
    expected = np.zeros(size, np.float32)
    for step in range(steps):
        train(iterator)
        np.add.at(expected, np.ravel([batches[step] for batches in shards]), 1)
        for number, copy in enumerate(strategy.experimental_local_results(weights)):
            what = f"{kind}: weights of replica {number} after step {step}"
            expect_array(copy.numpy(), expected, what)
