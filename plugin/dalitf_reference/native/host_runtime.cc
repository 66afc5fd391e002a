#include "host_runtime.h"

#include <string>

#include "tensorflow/core/framework/device.h"

namespace dalitf {

Status HostRuntime::Create(tf::FunctionLibraryRuntime* gpu) {
  std::string cpu;
  TF_RETURN_IF_ERROR(tf::DeviceNameUtils::DeviceNameToCpuDeviceName(gpu->device()->name(), &cpu));
  // A dataset carries its own functions, so the copy needs none.
  TF_RETURN_IF_ERROR(gpu->Clone(&functions_, &process_, &runtime_, /*skip_flib_def=*/true));
  runtime_ = process_->GetFLR(cpu);
  if (runtime_ == nullptr) return Error(Code::kNotFound, "There is no ", cpu, " for the inputs");
  handles_ = std::make_unique<tf::FunctionHandleCache>(runtime_);
  return Status();
}

void HostRuntime::Apply(tf::data::IteratorContext::Params* params) const {
  params->flr = runtime_;
  params->function_handle_cache = handles_.get();
  params->allocator_getter = [device = runtime_->device()](tf::AllocatorAttributes attributes) {
    return device->GetAllocator(attributes);
  };
}

}  // namespace dalitf
