// The devices of a dataset, of its pipeline's outputs and of its inputs.
#pragma once

#include "dataset.h"

namespace dalitf {

// Fails, or only warns if the dataset allows it, where an output is not on the dataset's kind of
// device.
Status CheckOutputDevices(const DatasetSpec& spec, const Pipeline& pipeline);

// Whether the dataset, or one that it reads, has only a CPU kernel.
bool IsOnHost(const tf::data::DatasetBase& input);

}  // namespace dalitf
