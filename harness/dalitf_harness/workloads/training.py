"""The ways in which training takes batches. The model does as little as it can with each."""

from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf


def new_strategy(name: str, device: str) -> Any:
    """A strategy with one replica. It must be created before any op has run."""
    if name == "one-device":
        return tf.distribute.OneDeviceStrategy(device)
    if name == "mirrored":
        return tf.distribute.MirroredStrategy([device])
    resolver = tf.distribute.cluster_resolver.SimpleClusterResolver(
        tf.train.ClusterSpec({}), num_accelerators={"GPU": int("GPU" in device)}
    )
    return tf.distribute.MultiWorkerMirroredStrategy(resolver)


def training_step(iterator: Iterator[Any], strategy: Any) -> Callable[[], object]:
    """A function that sums the next batch in a `tf.function`, and waits for the result."""

    def total(batch: Any) -> Any:
        return tf.reduce_sum(batch[0])

    @tf.function(autograph=False)
    def step() -> Any:
        if strategy is None:
            return total(next(iterator))
        return strategy.reduce("SUM", strategy.run(total, (next(iterator),)), axis=None)

    return lambda: step().numpy()


class KerasFit:
    """Trains one dense unit on a dataset of images and labels."""

    def __init__(self, dataset: Any) -> None:
        keras = tf.keras
        self._dataset = dataset
        shape = dataset.element_spec[0].shape[1:]
        layers = [keras.Input(shape), keras.layers.Flatten(), keras.layers.Dense(1)]
        self._model = keras.Sequential(layers)
        # The images are not normalized, so any learning would overflow the weights.
        self._model.compile(keras.optimizers.SGD(learning_rate=0.0), loss="mae")

    def run(self, steps: int, after_step: Callable[[], None]) -> None:
        """One call of `fit`. Keras waits for each step's loss, as it does for its progress bar."""
        callback = tf.keras.callbacks.LambdaCallback()
        callback.on_train_batch_end = lambda step, logs: after_step()
        self._model.fit(
            self._dataset, steps_per_epoch=steps, shuffle=False, verbose=0, callbacks=[callback]
        )
