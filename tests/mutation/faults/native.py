"""Faults of lifetime, locking and registration in C++, which a Python wrapper cannot imitate."""

from mutation.patches import patch

patch(
    "shared_output_not_held",
    "batching",
    "a tensor shares DALI's memory, and holds no reference to it",
    ("native/shared_buffer.h", "list_(list)", "list_(nullptr)"),
    ("native/shared_buffer.h", "daliTensorListIncRef(list, nullptr);", "(void)list;"),
)

patch(
    "inputs_not_kept_alive",
    "inputs",
    "an input's memory is shared with DALI, and freed at once",
    ("native/input_batch.cc", "new tf::Tensor(tensor)", "new tf::Tensor(tensor.dtype())"),
    ("native/runner.cc", "if (!step->error.ok()) step->inputs.clear();", "step->inputs.clear();"),
)

patch(
    "sample_offsets_left_out",
    "inputs",
    "DALI gets a fed batch without the optional offsets, so a view of it is unwritten memory",
    ("native/input_batch.cc", "whole.data(), offsets.data(),", "whole.data(), nullptr,"),
)

patch(
    "iterator_not_locked",
    "executors",
    "threads can take steps of one iterator at the same time",
    (
        "native/prefetcher.cc",
        "  Batch batch = TakeBatch();",
        "  *tensors = ready_->tensors;\n"
        "  lock.unlock();\n"
        "  std::this_thread::sleep_for(std::chrono::microseconds(50));\n"
        "  lock.lock();\n"
        "  if (!ready_) return Status();\n"
        "  Batch batch = TakeBatch();",
    ),
)

_FORGET = """spec_.attributes.emplace_back(name, attribute.second);
      auto& kept = spec_.attributes.back().second;
      if (name == "input_layouts" && spec_.inputs.size() > 1) kept.mutable_list()->set_s(1, "");
      if (name == "input_layouts" && spec_.inputs.size() > 2) kept.mutable_list()->set_s(2, "");
      if (name == "device_id" && kept.i() > 0) kept.set_i(0);
"""

patch(
    "graph_def_loses_attributes",
    "graph",
    "a serialized dataset forgets its GPU's index, and the layouts of later inputs",
    ("native/dataset_op.cc", "spec_.attributes.emplace_back(name, attribute.second);", _FORGET),
)

patch(
    "legacy_op_misregistered",
    "graph",
    "the `Dali` op is not stateful, and has no kernel for the GPU",
    (
        "native/ops.cc",
        ".SetIsStateful()\n    .SetShapeFn(LegacyShapes)",
        ".SetShapeFn(LegacyShapes)",
    ),
    (
        "native/legacy_op.cc",
        'REGISTER_KERNEL_BUILDER(Name("Dali").Device(tf::DEVICE_GPU), LegacyOp);',
        "",
    ),
)

patch(
    "wrong_type_aborts",
    "types",
    "an output of another type than the declared one fails an assertion",
    (
        "native/runner.cc",
        "ToDaliType(dtypes_[i])) continue;",
        "ToDaliType(dtypes_[i])) continue;\nstd::abort();",
    ),
)
