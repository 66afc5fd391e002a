// DALI's memory, lent to TensorFlow.
#pragma once

#include "handles.h"
#include "status.h"
#include "tensorflow/core/framework/allocation_description.pb.h"
#include "tensorflow/core/framework/tensor.h"

namespace dalitf {

// Keeps a tensor list alive for as long as a tensor refers to it, even beyond its pipeline.
class SharedBuffer : public tf::TensorBuffer {
 public:
  SharedBuffer(daliTensorList_h list, void* data, size_t size, bool on_gpu)
      : tf::TensorBuffer(data), list_(list), size_(size), on_gpu_(on_gpu) {
    daliTensorListIncRef(list, nullptr);
  }

  size_t size() const override { return size_; }
  tf::TensorBuffer* root_buffer() override { return this; }

  // Stops TensorFlow from computing in place: DALI may hand the same memory out again, as it does
  // for a constant.
  bool OwnsMemory() const override { return false; }

  tf::AllocatorMemoryType GetMemoryType() const override {
    return on_gpu_ ? tf::AllocatorMemoryType::kDevice : tf::AllocatorMemoryType::kHostPageable;
  }

  void FillAllocationDescription(tf::AllocationDescription* description) const override {
    description->set_requested_bytes(size_);
    description->set_allocated_bytes(size_);
  }

 private:
  const Owned<daliTensorList_h> list_;
  const size_t size_;
  const bool on_gpu_;
};

}  // namespace dalitf
