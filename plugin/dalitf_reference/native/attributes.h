// Reading an op's attributes.
#pragma once

#include "status.h"
#include "tensorflow/core/framework/op_kernel.h"

namespace dalitf {

// Keeps the first error, so that several reads need one check.
class Attributes {
 public:
  explicit Attributes(tf::OpKernelConstruction* context) : context_(context) {}

  template <typename T>
  T Get(const char* name) {
    T value{};
    status_.Update(context_->GetAttr(name, &value));
    return value;
  }

  const Status& status() const { return status_; }

 private:
  tf::OpKernelConstruction* const context_;
  Status status_;
};

}  // namespace dalitf
