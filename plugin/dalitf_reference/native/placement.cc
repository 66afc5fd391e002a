#include "placement.h"

#include <algorithm>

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

bool IsOnHost(const tf::data::DatasetBase& input) {
  const tf::KernelList kernels = tf::GetRegisteredKernelsForOp(input.type_string());
  const auto is_for_gpu = [](const tf::KernelDef& kernel) { return kernel.device_type() == "GPU"; };
  if (std::none_of(kernels.kernel().begin(), kernels.kernel().end(), is_for_gpu)) return true;
  std::vector<const tf::data::DatasetBase*> upstream;
  input.InputDatasets(&upstream).IgnoreError();
  return std::any_of(upstream.begin(), upstream.end(), [](auto* each) { return IsOnHost(*each); });
}

}  // namespace dalitf
