"""Datasets with inputs, distributed datasets, and the bridge from DALI's dynamic API."""

from dalitf_reference.dataset import DALIDatasetWithInputs
from dalitf_reference.distribute import distribute_pipeline
from dalitf_reference.dynamic import dataset_from_dynamic, tensor_from_dynamic
from dalitf_reference.inputs import Input

__all__ = [
    "DALIDatasetWithInputs",
    "Input",
    "dataset_from_dynamic",
    "distribute_pipeline",
    "tensor_from_dynamic",
]
