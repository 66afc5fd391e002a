#include "device.h"

#if __has_include("xla/stream_executor/stream.h")
#include "xla/stream_executor/stream.h"
#define DALITF_CUDA_STREAM(wrapper) (wrapper)->platform_specific_handle().stream
#else  // TensorFlow 2.14
#include "tensorflow/compiler/xla/stream_executor/stream.h"
#include "tensorflow/compiler/xla/stream_executor/stream_executor_internal.h"
#define DALITF_CUDA_STREAM(wrapper) (wrapper)->implementation()->GpuStreamHack()
#endif

namespace dalitf {

Device Device::Of(tf::DeviceBase* device) {
  Device result;
  result.allocator = device->GetAllocator({});
  tf::AllocatorAttributes pinned;
  pinned.set_on_host(true);
  pinned.set_gpu_compatible(true);
  result.pinned = device->GetAllocator(pinned);
  if (const auto* gpu = device->tensorflow_accelerator_device_info()) {
    // gpu_id is CUDA's ordinal, also for a logical device.
    result.placement = {DALI_STORAGE_GPU, gpu->gpu_id, false};
    result.stream = static_cast<cudaStream_t>(DALITF_CUDA_STREAM(gpu->stream));
    result.releases = std::make_shared<Releases>(gpu->event_mgr, gpu->stream);
  }
  return result;
}

}  // namespace dalitf
