// The TensorFlow device that consumes the batches.
#pragma once

#include <memory>

#include "releases.h"
#include "status.h"
#include "tensorflow/core/framework/device_base.h"

namespace dalitf {

struct Device {
  static Device Of(tf::DeviceBase* device);

  bool is_gpu() const { return placement.device_type == DALI_STORAGE_GPU; }

  // Whether TensorFlow's kernels on this device can read memory that is placed at `other`.
  bool Holds(const daliBufferPlacement_t& other) const {
    return other.device_type == placement.device_type &&
           (!is_gpu() || other.device_id == placement.device_id);
  }

  daliBufferPlacement_t placement{DALI_STORAGE_CPU, 0, false};
  // On a GPU, the one stream that runs the device's kernels and orders the reuse of its memory.
  cudaStream_t stream = nullptr;
  std::shared_ptr<Releases> releases;  // Only on a GPU.
  tf::Allocator* allocator = nullptr;
  tf::Allocator* pinned = nullptr;  // Host memory that a GPU can copy to and from directly.
};

}  // namespace dalitf
