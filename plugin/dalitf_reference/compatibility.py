"""Which features work with the installed TensorFlow. All do, on every supported release."""

import tensorflow as tf
from packaging.version import Version

from dalitf_reference.builder import OLDEST_TENSORFLOW

MIN_TENSORFLOW_VERSION = Version(".".join(map(str, OLDEST_TENSORFLOW)))


def dataset_compatible_tensorflow() -> bool:
    """Whether ``DALIDataset`` works with this TensorFlow."""
    return Version(tf.__version__).release >= OLDEST_TENSORFLOW


def dataset_distributed_compatible_tensorflow() -> bool:
    """Whether ``DALIDataset`` works under ``tf.distribute`` with this TensorFlow."""
    return dataset_compatible_tensorflow()


def dataset_inputs_compatible_tensorflow() -> bool:
    """Whether ``experimental.DALIDatasetWithInputs`` works with this TensorFlow."""
    return dataset_compatible_tensorflow()
