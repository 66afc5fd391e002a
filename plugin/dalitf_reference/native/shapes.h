// Matching the shape of a batch to the shape that the user declared.
#pragma once

#include "status.h"
#include "tensorflow/core/framework/tensor_shape.h"

namespace dalitf {

// Removes dimensions of size 1 from `shape` until it fits `declared`. Fails unless exactly one
// result is possible. The outermost dimension stays if `keep_batch` is set.
Status SqueezeToFit(const tf::PartialTensorShape& declared, bool keep_batch,
                    tf::TensorShape* shape);

}  // namespace dalitf
