"""The `DALIDataset(...)` call that fits the pipeline's batches."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import tensorflow as tf

from dalitf_harness.pipeline_check.batches import OutputDigest
from dalitf_harness.pipeline_check.standalone_run import StandaloneRun


@dataclass(frozen=True)
class Declaration:
    maker: str
    device: str
    dtypes: tuple[str, ...]
    options: dict[str, Any]

    def dataset(self, api: Any, pipeline: Any, inputs: dict[str, Any] | None = None) -> Any:
        maker: Any = reduce(getattr, self.maker.split("."), api)
        dtypes = tuple(map(tf.as_dtype, self.dtypes))
        options = self.options | ({"input_datasets": inputs} if inputs else {})
        return maker(pipeline, output_dtypes=dtypes, **options)

    def arguments(self) -> list[str]:
        """Each argument after the pipeline, as code."""
        dtypes = ", ".join(f"tf.{name}" for name in self.dtypes) + "," * (len(self.dtypes) == 1)
        options = [f"{name}={value!r}" for name, value in self.options.items()]
        return [f"output_dtypes=({dtypes})", *options]

    def code(
        self, call: str, module: str, setup: Sequence[str] = (), *, imports_tensorflow: bool = True
    ) -> str:
        return "\n".join(
            [
                f"import {module} as dali_tf",
                *["import tensorflow as tf"] * imports_tensorflow,
                "",
                *setup,
                f'with tf.device("{self.device}"):',
                f"    dataset = dali_tf.{self.maker}(",
                *(f"        {line}," for line in (call, *self.arguments())),
                "    )",
            ]
        )


def declaration_of(survey: StandaloneRun) -> Declaration:
    outputs = list(zip(*survey.batches, strict=True))
    options = {"output_shapes": tuple(map(_shape, outputs)), **survey.options}
    on_gpu = any(survey.on_gpu)
    if on_gpu and not all(survey.on_gpu):
        options["fail_on_device_mismatch"] = False
    return Declaration(
        maker="experimental.DALIDatasetWithInputs" if survey.sources else "DALIDataset",
        device=f"/gpu:{options['device_id']}" if on_gpu else "/cpu:0",
        dtypes=tuple(steps[0].dtype for steps in outputs),
        options=options,
    )


def _shape(steps: Sequence[OutputDigest]) -> tuple[int | None, ...] | None:
    """A dimension that changed from batch to batch is None."""
    shapes = {(len(output.shapes), *output.shapes[0]) for output in steps}
    if len({len(shape) for shape in shapes}) > 1:
        return None
    return tuple(sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*shapes, strict=True))
