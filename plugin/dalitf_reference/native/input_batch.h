// One batch of TensorFlow tensors, presented to DALI as a tensor list.
#pragma once

#include <optional>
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

// The bytes of host samples, one after another. Empty if there is no memory for them.
std::optional<tf::Tensor> Pack(const InputBatch& batch, tf::Allocator* allocator);

// The list keeps the tensors alive for as long as DALI refers to their memory. The batch must
// have samples, all of one rank. `packed` stands for their memory, if it is given.
Status ToTensorList(const InputBatch& batch, bool batched, const std::string& layout,
                    daliBufferPlacement_t placement, std::optional<tf::Tensor> packed,
                    Owned<daliTensorList_h>* list);

}  // namespace dalitf
