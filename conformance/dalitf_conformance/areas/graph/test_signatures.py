"""The registered ops, compared with the golden table of their signatures."""

from typing import Any

import pytest
import tensorflow as tf
from tensorflow.python.framework import kernels, op_def_registry

from dalitf_conformance.goldens.store import golden
from dalitf_conformance.support.executors import needs_dynamic
from dalitf_conformance.support.expect import expect_equal
from dalitf_conformance.support.marks import cases, requirement

pytestmark = pytest.mark.usefixtures("bridge")

OPS = ("DALIDataset", "Dali")
SIGNATURES = golden("graph.signatures")
ATTRIBUTES = [
    pytest.param(row, marks=[needs_dynamic] if row.endswith(".exec_dynamic") else [])
    for row in SIGNATURES
    if row not in OPS
]


def definition(op: str) -> Any:
    found = op_def_registry.get(op)
    assert found is not None, f"expected an op named {op}, but none is registered"
    return found


def spelled(argument: Any) -> str:
    """An input or output, in the notation of `REGISTER_OP`."""
    count = f"{argument.number_attr} * " if argument.number_attr else ""
    kind = argument.type_list_attr or argument.type_attr or tf.as_dtype(argument.type).name
    return f"{argument.name}: {count}{kind}"


def default_of(attribute: Any) -> Any:
    field = attribute.default_value.WhichOneof("value")
    if field == "list":
        return [item for _, items in attribute.default_value.list.ListFields() for item in items]
    return field and getattr(attribute.default_value, field)


@requirement("GRAPH-008")
@cases("op", OPS)
def test_op_signature(op: str) -> None:
    found = definition(op)
    actual = {
        "inputs": [spelled(argument) for argument in found.input_arg],
        "outputs": [spelled(argument) for argument in found.output_arg],
    }
    expect_equal(actual, SIGNATURES[op], op)
    expect_equal(found.is_stateful, True, f"{op} is stateful, so that it is not folded or merged")
    required = [a.name for a in found.attr if not a.HasField("default_value")]
    unknown = [name for name in required if f"{op}.{name}" not in SIGNATURES]
    expect_equal(unknown, [], f"undocumented attributes of {op} without a default")


@requirement("GRAPH-008")
@cases("row", ATTRIBUTES)
def test_op_attribute(row: str) -> None:
    op, name = row.split(".")
    attributes = {attribute.name: attribute for attribute in definition(op).attr}
    assert name in attributes, f"expected {op} to have {name}, got only {sorted(attributes)}"
    attribute, expected = attributes[name], SIGNATURES[row]
    expect_equal(attribute.type, expected["type"], f"type of {row}")
    if "default" in expected:
        expect_equal(default_of(attribute), expected["default"], f"default of {row}")
    if allowed := [tf.as_dtype(dtype).name for dtype in attribute.allowed_values.list.type]:
        missing = [dtype for dtype in expected["allows"] if dtype not in allowed]
        expect_equal(missing, [], f"documented types that {row} does not allow")


@requirement("GRAPH-009")
@cases("op", OPS)
def test_kernels(op: str) -> None:
    devices = {kernel.device_type for kernel in kernels.get_registered_kernels_for_op(op).kernel}
    expect_equal({"CPU", "GPU"} - devices, set(), f"devices on which {op} has no kernel")
