"""Datasets with inputs, and the bridge from DALI's dynamic API."""

from typing import Any

from nvidia.dali import Pipeline

from dalitf_reference.dataset import DALIDataset
from dalitf_reference.dynamic import dataset_from_dynamic, tensor_from_dynamic
from dalitf_reference.inputs import BoundInputs, Input, bind_inputs

__all__ = ["DALIDatasetWithInputs", "Input", "dataset_from_dynamic", "tensor_from_dynamic"]


class DALIDatasetWithInputs(DALIDataset):
    """A ``DALIDataset`` whose pipeline has external sources. It ends with its shortest input.

    ``input_datasets`` maps the name of each external source to a dataset of samples, or to an
    ``Input``. These must be on the same device as this dataset. An external source that has a
    ``source`` needs no entry.
    """

    def _bind_inputs(
        self, pipeline: Pipeline, input_datasets: Any, batch_size: int, device_id: int | None
    ) -> BoundInputs:
        return bind_inputs(pipeline, input_datasets, batch_size, device_id)
