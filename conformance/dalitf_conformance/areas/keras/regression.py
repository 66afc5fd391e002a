"""A linear regression, in Keras and in NumPy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from dalitf_conformance.support.arrays import Array, Batch, noise
from dalitf_conformance.support.bridge import Bridge, Dataset
from dalitf_conformance.support.data import read

BATCH_SIZE, STEPS_PER_EPOCH, RATE = 4, 6, 0.25
SAMPLES = BATCH_SIZE * STEPS_PER_EPOCH
# Eighths are exact in the reduced precision in which a GPU may multiply matrices.
FEATURES = (noise("uint8", (SAMPLES, 4)) % 17).astype(np.float32) / 8 - 1
TRUTH = np.array([[2], [-3], [1], [4]], np.float32)
# With noise, each batch changes the weights differently, so a lost or repeated one is seen.
TARGETS = FEATURES @ TRUTH + (noise("int8", (SAMPLES, 1), seed=1) // 16).astype(np.float32) / 8


def dataset_of(bridge: Bridge, *outputs: Array, **reading: Any) -> Dataset:
    pipeline = bridge.pipeline(lambda: [read(output, **reading) for output in outputs], BATCH_SIZE)
    shapes = tuple((BATCH_SIZE, *output.shape[1:]) for output in outputs)
    return bridge.dataset(pipeline, (tf.float32,) * len(outputs), shapes)


def compiled(model: Any, loss: Any, rate: float = RATE, **options: Any) -> Any:
    """Compile with plain gradient descent and without XLA, which needs a CUDA toolkit on a GPU."""
    optimizer = tf.keras.optimizers.SGD(rate)
    # Keras 2's optimizers have their own XLA switch. Keras 3 rejects it as an argument.
    optimizer.jit_compile = False
    model.compile(optimizer, loss, jit_compile=False, **options)
    return model


def linear_model(weights: Array | None = None, **options: Any) -> Any:
    layer = tf.keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros")
    model = tf.keras.Sequential([tf.keras.Input(TRUTH.shape[:1]), layer])
    if weights is not None:
        model.set_weights([weights])
    return compiled(model, "mse", **options)


def descended(batches: Sequence[Batch]) -> Array:
    """The weights that gradient descent reaches from zero."""
    weights = np.zeros(TRUTH.shape)
    for features, targets in batches:
        weights -= RATE * 2 * features.T @ (features @ weights - targets) / len(features)
    return weights


def expect_close(actual: Any, expected: Any, tolerance: float, what: str) -> None:
    actual, expected = np.ravel(actual), np.ravel(expected)
    close = actual.shape == expected.shape and np.all(np.abs(actual - expected) <= tolerance)
    assert close, f"{what}: expected {expected} within {tolerance}, got {actual}"
