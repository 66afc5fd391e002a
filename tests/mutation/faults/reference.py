"""Faults in the reference's Python, mostly where NVIDIA's plugin has a waived fault."""

from mutation.patches import patch

patch(
    "node_layout_wins",
    "inputs",
    "a layout that contradicts the pipeline's is dropped, not refused",
    (
        "inputs.py",
        "node.layout if given.layout is None else given.layout",
        "node.layout or given.layout",
    ),
)

patch(
    "input_remembers_its_layout",
    "inputs",
    "an `Input` keeps the layout of the first external source that it fed",
    (
        "inputs.py",
        "    return Input(\n",
        "    given.layout = given.layout or node.layout\n    return Input(\n",
    ),
)

patch(
    "sources_share_a_mode",
    "inputs",
    "every `source` is fed in the batch mode of the last",
    (
        "inputs.py",
        "    return BoundInputs(inputs, device)",
        "    for node in sourced:\n"
        "        inputs[node.name].batch = sourced[-1].batch\n"
        "    return BoundInputs(inputs, device)",
    ),
)

patch(
    "cycle_raise_accepted",
    "inputs",
    "`cycle='raise'` is treated as no cycling",
    ("sources.py", 'node.source.cycle == "raise"', "False"),
)

patch(
    "source_array_locked",
    "inputs",
    "a source's array is made read-only, in place of being copied",
    (
        "arrays.py",
        "    return array.astype(",
        "    array.flags.writeable = False\n    return array\n    array.astype(",
    ),
)

patch(
    "source_of_another_type_ends",
    "inputs",
    "a `source` that changes its type looks like the end",
    ("sources.py", "raise TypeError(", "raise StopIteration("),
)

patch(
    "sparse_extent_never_zero",
    "legacy",
    "`dense_shape` has 1 for an extent of 0",
    ("legacy.py", "next(tensors)) if as_sparse", "tf.maximum(next(tensors), 1)) if as_sparse"),
)
