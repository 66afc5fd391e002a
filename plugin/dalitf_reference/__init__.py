"""The reference plugin: ``import dalitf_reference as dali_tf`` replaces NVIDIA's module."""

from dalitf_reference import experimental
from dalitf_reference.compatibility import (
    dataset_compatible_tensorflow,
    dataset_distributed_compatible_tensorflow,
    dataset_inputs_compatible_tensorflow,
)
from dalitf_reference.dataset import DALIDataset, dataset_options
from dalitf_reference.legacy import DALIIterator, DALIIteratorWrapper, DALIRawIterator
from dalitf_reference.pipelines import serialize_pipeline

__version__ = "0.1.0"

__all__ = [
    "DALIDataset",
    "DALIIterator",
    "DALIIteratorWrapper",
    "DALIRawIterator",
    "dataset_compatible_tensorflow",
    "dataset_distributed_compatible_tensorflow",
    "dataset_inputs_compatible_tensorflow",
    "dataset_options",
    "experimental",
    "serialize_pipeline",
]
