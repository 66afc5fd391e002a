"""A linear model that trains on decoded images reaches the weights that NumPy computes."""

from typing import Any

import numpy as np
import tensorflow as tf
from nvidia.dali import fn, types

from dalitf_conformance.areas.workloads.pipelines import Workload, classification
from dalitf_conformance.support.arrays import Array
from dalitf_conformance.support.bridge import Bridge
from dalitf_conformance.support.marks import applies, fresh_process, requirement, time_limit
from dalitf_conformance.support.oracles import standalone

# The first check in a process also imports Keras and, on a GPU, starts cuBLAS.
pytestmark = time_limit(30)
SIZE, STEPS, RATE = 4, 7, 0.01
PIXELS = SIZE * SIZE * 3


def _images(dtype: str) -> Workload:
    def graph(device: str) -> tuple[Any, Any]:
        precision = types.FLOAT16 if dtype == "float16" else types.FLOAT
        images, labels = classification(device, SIZE, dtype=precision)
        return images, fn.cast(labels, dtype=types.FLOAT)

    return Workload(graph, ((dtype, (SIZE, SIZE, 3)), ("float32", (1,))))


def _fitted(dataset: Any, optimizer: Any, policy: str = "float32", **options: Any) -> Array:
    layers = tf.keras.layers
    model = tf.keras.Sequential(
        [
            tf.keras.Input((SIZE, SIZE, 3), dtype=dataset.element_spec[0].dtype.name),
            layers.Flatten(dtype=policy),
            layers.Dense(1, use_bias=False, kernel_initializer="zeros", dtype=policy),
            layers.Activation("linear", dtype="float32"),
        ]
    )
    model.compile(optimizer, "mse", **options)
    model.fit(dataset, steps_per_epoch=STEPS, shuffle=False, verbose=0)
    return np.ravel(model.get_weights())


def _expect_descent(weights: Array, bridge: Bridge, workload: Workload) -> None:
    expected = np.zeros(PIXELS)
    for images, labels in standalone(workload.pipeline(bridge), STEPS):
        pixels = images.reshape(-1, PIXELS).astype(float)
        expected -= RATE * 2 * pixels.T @ (pixels @ expected - labels.ravel()) / len(pixels)
    # Half precision explains less than this, and one lost batch changes far more.
    error = np.linalg.norm(weights - expected) / np.linalg.norm(expected)
    assert error < 0.02, f"the weights differ by {error:.0%} from those for DALI's own batches"


@requirement("WORK-004")
def test_keras_with_xla(cpu_bridge: Bridge) -> None:
    """On a GPU, XLA would need a CUDA toolkit."""
    workload = _images("float32")
    with cpu_bridge.scope():
        optimizer = tf.keras.optimizers.SGD(RATE)
        weights = _fitted(workload.dataset(cpu_bridge), optimizer, jit_compile=True)
    _expect_descent(weights, cpu_bridge, workload)


@requirement("WORK-004")
def test_keras_in_mixed_precision(bridge: Bridge) -> None:
    workload = _images("float16")
    with bridge.scope():
        optimizer = tf.keras.optimizers.SGD(RATE)
        optimizer.jit_compile = False  # Keras 2's optimizers would use XLA on a GPU.
        weights = _fitted(workload.dataset(bridge), optimizer, "mixed_float16", jit_compile=False)
    _expect_descent(weights, bridge, workload)


@requirement("WORK-005")
@applies(tensorflow="<2.16")
@fresh_process
def test_keras_2_without_eager_execution(cpu_bridge: Bridge) -> None:
    tf.compat.v1.disable_eager_execution()
    workload = _images("float32")
    with cpu_bridge.scope():
        weights = _fitted(workload.dataset(cpu_bridge), tf.keras.optimizers.legacy.SGD(RATE))
    _expect_descent(weights, cpu_bridge, workload)


@requirement("WORK-005")
@fresh_process
def test_session_without_eager_execution(cpu_bridge: Bridge) -> None:
    v1 = tf.compat.v1
    v1.disable_eager_execution()
    workload = _images("float32")
    with cpu_bridge.scope():
        iterator = v1.data.make_initializable_iterator(workload.dataset(cpu_bridge))
        images, labels = iterator.get_next()
        weights = tf.Variable(tf.zeros((PIXELS, 1)))
        loss = tf.reduce_mean((tf.reshape(images, (-1, PIXELS)) @ weights - labels) ** 2)
        step = v1.train.GradientDescentOptimizer(RATE).minimize(loss)
    with v1.Session() as session:
        session.run([iterator.initializer, weights.initializer])
        for _ in range(STEPS):
            session.run(step)
        _expect_descent(session.run(weights).ravel(), cpu_bridge, workload)
