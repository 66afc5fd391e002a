// Checks that a dataset, its pipeline and its inputs agree about devices.
#pragma once

#include "dataset.h"

namespace dalitf {

// Fails, or only warns if the dataset allows it, where an output is not on the dataset's kind of
// device.
Status CheckOutputDevices(const DatasetSpec& spec, const Pipeline& pipeline);

// Fails for a dataset that has only a CPU kernel: under a GPU's iterator it would write to GPU
// memory from the host.
Status CheckRunsOnGpu(const tf::data::DatasetBase& input);

}  // namespace dalitf
