#include "status.h"

namespace dalitf {
namespace {

// Never kOutOfRange, which tf.data would treat as the end of the data.
Code CodeOf(daliResult_t result) {
  switch (result) {
    case DALI_ERROR_PATH_NOT_FOUND:
      return Code::kNotFound;
    case DALI_ERROR_OUT_OF_MEMORY:
      return Code::kResourceExhausted;
    case DALI_ERROR_CUDA_ERROR:
    case DALI_ERROR_INTERNAL:
    case DALI_ERROR_UNLOADING:
      return Code::kInternal;
    default:
      return Code::kInvalidArgument;
  }
}

}  // namespace

Status FromDali(daliResult_t result) {
  if ((result & DALI_ERROR) == 0) return Status();
  return Error(CodeOf(result), "DALI: ", daliGetLastErrorMessage());
}

}  // namespace dalitf
