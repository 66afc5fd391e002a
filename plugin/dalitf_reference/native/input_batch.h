// One batch of TensorFlow tensors, presented to DALI as a tensor list.
#pragma once

#include <string>
#include <vector>

#include "device.h"
#include "handles.h"
#include "status.h"
#include "tensorflow/core/framework/tensor.h"

namespace dalitf {

// One tensor per sample or, for a batched input, one tensor in all.
using InputBatch = std::vector<tf::Tensor>;

// Where the batch's memory is. A GPU's dataset may yield host memory too.
Status Locate(const InputBatch& batch, const Device& device, daliBufferPlacement_t* placement);

// The list keeps the tensors alive for as long as DALI refers to their memory. The batch must
// have samples, all of one rank. With `staging`, host samples are packed into its pinned memory,
// so that they reach a GPU in one copy.
Status ToTensorList(const InputBatch& batch, bool batched, const std::string& layout,
                    daliBufferPlacement_t placement, tf::Allocator* staging,
                    Owned<daliTensorList_h>* list);

}  // namespace dalitf
