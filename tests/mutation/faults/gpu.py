"""Mutants that need a GPU.

A null stream handle means CUDA's default stream, and TensorFlow's stream does not wait for it.
"""

from mutation.mutants import Wrapped, register
from mutation.patches import patch
from mutation.seams import dataset_op

_DEFAULT_STREAM = "&static_cast<const cudaStream_t&>(nullptr)"

patch(
    "outputs_not_synchronized",
    "placement",
    "outputs are handed over on CUDA's default stream, not on TensorFlow's",
    (
        "native/pipeline.cc",
        "PopOutputs(handle(), &outputs)",
        "PopOutputsAsync(handle(), &outputs, nullptr)",
    ),
    ("native/shared_buffer.h", "releases_->Defer(std::move(list_));", "list_.reset();"),
    ("native/output.cc", "uses_gpu ? &device.stream", f"uses_gpu ? {_DEFAULT_STREAM}"),
    device="gpu",
)

patch(
    "inputs_not_synchronized",
    "placement",
    "inputs are copied on CUDA's default stream, not on TensorFlow's",
    ("native/feeder.cc", "from_gpu ? &device.stream", f"from_gpu ? {_DEFAULT_STREAM}"),
    device="gpu",
    waivers=False,
)

_THROUGH_THE_HOST = """
  Device host;
  host.stream = device.stream;
  std::vector<char> staged(bytes);
  TF_RETURN_IF_ERROR(CopyTo(host, staged.data()));
  daliTensorList_h list = nullptr;
  RETURN_IF_DALI_ERROR(daliTensorListCreate(&list, host.placement));
  const Owned<daliTensorList_h> owner(list);
  const int64_t length = bytes;
  RETURN_IF_DALI_ERROR(daliTensorListAttachBuffer(list, 1, 1, &length, DALI_UINT8, nullptr,
                                                  staged.data(), nullptr, daliDeleter_t{}));
  return FromDali(daliTensorListCopyOut(list, tensor->data(), device.placement,
                                        device.is_gpu() ? &device.stream : nullptr,
                                        DALI_COPY_SYNC));
"""

patch(
    "outputs_through_the_host",
    "placement",
    "outputs are copied to the host, and from there to the device",
    ("native/output.cc", "!device.Holds(placement_)", "!device.Holds(placement_) || true"),
    ("native/output.cc", "TF_RETURN_IF_ERROR(CopyTo(device, tensor->data()));", _THROUGH_THE_HOST),
    device="gpu",
)

patch(
    "stream_of_the_first_device",
    "placement",
    "the stream of the first device is cached, and used for all devices",
    (
        "native/device.cc",
        "result.stream = static_cast<cudaStream_t>(DALITF_CUDA_STREAM(gpu->stream));",
        "static const auto stream = DALITF_CUDA_STREAM(gpu->stream);\n"
        "result.stream = static_cast<cudaStream_t>(stream);",
    ),
    device="gpu",
)


def _run_on_the_cpu(op):
    # In a serialized pipeline, a device is a string of length 3.
    op["pipeline"] = op["pipeline"].replace(b"\x03gpu", b"\x03cpu")
    op["fail_on_device_mismatch"] = False


# With one GPU, this is the closest fault to running every pipeline on GPU 0.
register(
    Wrapped(
        name="pipeline_on_another_device",
        area="sharding",
        fault="the pipeline runs on the CPU, and its outputs are copied to the right GPU",
        blind=False,
        device="gpu",
        seam=dataset_op,
        advice=_run_on_the_cpu,
    )
)
