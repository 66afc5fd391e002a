// DALI's memory, shared with TensorFlow.
#pragma once

#include <memory>
#include <utility>

#include "handles.h"
#include "releases.h"
#include "status.h"
#include "tensorflow/core/framework/allocation_description.pb.h"
#include "tensorflow/core/framework/tensor.h"

namespace dalitf {

// Keeps a tensor list alive for as long as a tensor refers to it, even after its pipeline is
// destroyed.
class SharedBuffer : public tf::TensorBuffer {
 public:
  // `releases` is null for host memory.
  SharedBuffer(daliTensorList_h list, void* data, size_t size, std::shared_ptr<Releases> releases)
      : tf::TensorBuffer(data), list_(list), size_(size), releases_(std::move(releases)) {
    daliTensorListIncRef(list, nullptr);
  }

  ~SharedBuffer() override {
    if (releases_) releases_->Defer(std::move(list_));
  }

  size_t size() const override { return size_; }
  tf::TensorBuffer* root_buffer() override { return this; }

  // Stops TensorFlow from computing in place: DALI may hand the same memory out again, as it does
  // for a constant.
  bool OwnsMemory() const override { return false; }

  tf::AllocatorMemoryType GetMemoryType() const override {
    return releases_ ? tf::AllocatorMemoryType::kDevice : tf::AllocatorMemoryType::kHostPageable;
  }

  void FillAllocationDescription(tf::AllocationDescription* description) const override {
    description->set_requested_bytes(size_);
    description->set_allocated_bytes(size_);
  }

 private:
  Owned<daliTensorList_h> list_;
  const size_t size_;
  const std::shared_ptr<Releases> releases_;
};

}  // namespace dalitf
