#include "placement.h"

#include "tensorflow/core/framework/kernel_def.pb.h"

namespace dalitf {

Status CheckOutputDevices(const DatasetSpec& spec, const Pipeline& pipeline) {
  for (size_t i = 0; i < pipeline.output_devices().size(); ++i) {
    const bool on_gpu = pipeline.output_devices()[i] == DALI_STORAGE_GPU;
    if (on_gpu == spec.placed_on_gpu) continue;
    const Status mismatch = AboutOutput(
        i, Error(Code::kInternal, "device mismatch: it is on the ", on_gpu ? "GPU" : "CPU",
                 " and TensorFlow's dataset is on the ", on_gpu ? "CPU" : "GPU"));
    if (spec.fail_on_device_mismatch) {
      return Error(mismatch.code(), mismatch.message(),
                   ". Create the dataset under the right tf.device, or allow a copy with "
                   "fail_on_device_mismatch=False");
    }
    LOG(WARNING) << mismatch.message() << ", so every batch is copied";
  }
  return Status();
}

Status CheckRunsOnGpu(const tf::data::DatasetBase& input) {
  const tf::KernelList kernels = tf::GetRegisteredKernelsForOp(input.type_string());
  bool has_gpu_kernel = false;
  for (const tf::KernelDef& kernel : kernels.kernel()) {
    has_gpu_kernel |= kernel.device_type() == "GPU";
  }
  if (!has_gpu_kernel) {
    return Invalid("its ", input.type_string(),
                   " is on the CPU and the DALI dataset is on a GPU device. Apply "
                   "tf.data.experimental.copy_to_device to the input, as its last step");
  }
  std::vector<const tf::data::DatasetBase*> upstream;
  input.InputDatasets(&upstream).IgnoreError();
  for (const auto* dataset : upstream) TF_RETURN_IF_ERROR(CheckRunsOnGpu(*dataset));
  return Status();
}

}  // namespace dalitf
