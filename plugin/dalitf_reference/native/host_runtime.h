// Lets an iterator on a GPU read datasets that were left on the host.
//
// An input normally runs with its consumer's context. On a GPU, a host dataset would then run its
// functions there, and write to GPU memory from the host.
#pragma once

#include <memory>

#include "status.h"
#include "tensorflow/core/common_runtime/process_function_library_runtime.h"
#include "tensorflow/core/framework/dataset.h"
#include "tensorflow/core/framework/function_handle_cache.h"

namespace dalitf {

class HostRuntime {
 public:
  // Creates a function runtime for the CPU of the machine that `gpu` belongs to.
  Status Create(tf::FunctionLibraryRuntime* gpu);

  // Makes a context run its functions and allocate its tensors on that CPU. The functions get
  // threads of their own, so that a step may wait for them on an inter-op thread.
  void Apply(tf::data::IteratorContext::Params* params) const;

 private:
  std::unique_ptr<tf::FunctionLibraryDefinition> functions_;
  std::unique_ptr<tf::ProcessFunctionLibraryRuntime> process_;
  tf::FunctionLibraryRuntime* runtime_ = nullptr;  // Belongs to process_.
  std::unique_ptr<tf::FunctionHandleCache> handles_;
};

}  // namespace dalitf
