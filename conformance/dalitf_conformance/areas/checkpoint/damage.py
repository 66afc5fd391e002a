"""Checkpoints whose files are valid, but whose iterator state is damaged.

TensorFlow's checksums stop damaged files before a plugin sees them. A plugin gets a damaged
state when another version of it wrote that state.
"""

from collections.abc import Callable, Iterator

import numpy as np
import tensorflow as tf
from tensorflow.core.framework.dataset_pb2 import CompressedElement
from tensorflow.core.framework.tensor_pb2 import TensorProto, VariantTensorDataProto

from dalitf_conformance.support.arrays import Array, noise

Damage = Callable[[Array], Array | None]
_VARIANT_VAL_TAG = bytes([TensorProto.VARIANT_VAL_FIELD_NUMBER << 3 | 2])


def _in_bytes(change: Callable[[bytes], bytes]) -> Damage:
    """Damage to a tensor that holds a string of bytes. It does not apply to any other."""

    def damage(tensor: Array) -> Array | None:
        if tensor.dtype == object and tensor.size == 1:
            return np.full(tensor.shape, change(tensor.item()), object)
        if tensor.dtype in (np.uint8, np.int8) and tensor.ndim == 1:
            return np.frombuffer(change(tensor.tobytes()), tensor.dtype)
        return None

    return damage


DAMAGES: dict[str, Damage] = {
    "emptied": _in_bytes(lambda data: b""),
    "halved": _in_bytes(lambda data: data[: len(data) // 2]),
    "last_byte_lost": _in_bytes(lambda data: data[:-1]),
    "noise": _in_bytes(lambda data: noise("uint8", [len(data)]).tobytes()),
    "other_type": lambda tensor: np.zeros(tensor.shape, np.float32),
    "other_rank": lambda tensor: np.stack([tensor, tensor]),
}


def damaged_copies(prefix: str, damage: Damage) -> Iterator[str]:
    """For each tensor of the iterator's state, a copy of the checkpoint in which it is damaged."""
    types = tf.train.load_checkpoint(prefix).get_variable_to_dtype_map()
    names = {"tensor_names": list(types), "shape_and_slices": [""] * len(types)}
    stored = tf.raw_ops.RestoreV2(prefix=prefix, dtypes=list(types.values()), **names)
    (state,) = (tensor for tensor in stored if tensor.dtype == tf.variant)
    parts = [_unpacked(part) for part in tf.unstack(state)]
    for number, (part, index) in enumerate((p, i) for p in parts for i in range(len(p.tensors))):
        intact = tf.make_ndarray(part.tensors[index])
        if (damaged := damage(intact)) is None:
            continue
        part.tensors[index].CopyFrom(tf.make_tensor_proto(damaged))
        tensors = [_packed(parts) if tensor is state else tensor for tensor in stored]
        part.tensors[index].CopyFrom(tf.make_tensor_proto(intact))
        tf.raw_ops.SaveV2(prefix=f"{prefix}-{number}", tensors=tensors, **names)
        yield f"{prefix}-{number}"


def _unpacked(part: tf.Tensor) -> VariantTensorDataProto:
    """TensorFlow compresses a part's tensors, and also reads them plain."""
    content = TensorProto.FromString(tf.io.serialize_tensor(part).numpy()).tensor_content
    (proto,) = TensorProto.FromString(_VARIANT_VAL_TAG + content).variant_val
    (wrapper,) = proto.tensors
    element = CompressedElement.FromString(wrapper.variant_val[0].metadata)
    tensors = tf.raw_ops.UncompressElement(
        compressed=tf.io.parse_tensor(wrapper.SerializeToString(), tf.variant),
        output_types=[component.dtype for component in element.component_metadata],
        output_shapes=[None] * len(element.component_metadata),
    )
    del proto.tensors[:]
    proto.tensors.extend(tf.make_tensor_proto(tensor.numpy()) for tensor in tensors)
    return proto


def _packed(parts: list[VariantTensorDataProto]) -> tf.Tensor:
    proto = TensorProto(
        dtype=tf.variant.as_datatype_enum,
        tensor_shape=tf.TensorShape([len(parts)]).as_proto(),
        variant_val=parts,
    )
    return tf.io.parse_tensor(proto.SerializeToString(), tf.variant)
