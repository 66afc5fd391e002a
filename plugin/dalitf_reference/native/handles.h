// Owners of DALI's handles. The wrappers that ship with DALI throw from their destructors.
#pragma once

#include <memory>
#include <type_traits>

#include "dali/dali.h"

namespace dalitf {

struct ReleaseHandle {
  void operator()(daliPipeline_h handle) const { daliPipelineDestroy(handle); }
  void operator()(daliPipelineOutputs_h handle) const { daliPipelineOutputsDestroy(handle); }
  void operator()(daliCheckpoint_h handle) const { daliCheckpointDestroy(handle); }
  void operator()(daliTensorList_h handle) const { daliTensorListDecRef(handle, nullptr); }
};

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, ReleaseHandle>;

}  // namespace dalitf
