// The stored form of a snapshot.
//
// A number is 8 bytes, little-endian. A text is its length and its bytes. Version 1:
//
//   "DALITFCK" version batch_size progress text(DALI's checkpoint) count step... checksum
//   step:   status_code text(message) count input...
//   input:  count tensor...
//   tensor: dtype rank extent... text(data)
//
// The checksum is the 64-bit FNV-1a of all that precedes it.
//
// NVIDIA's plugin stores only DALI's checkpoint, as a vector of uint8 under another key. For a
// dataset without inputs that form is written and read too, so a job can change plugins.
#pragma once

#include <string>

#include "dataset.h"
#include "step.h"

namespace dalitf {

// The snapshot's tensors must be in host memory.
Status WriteCheckpoint(const Snapshot& snapshot, const DatasetSpec& spec, const std::string& prefix,
                       tf::data::IteratorStateWriter* writer);

// Fails if the checkpoint is damaged or does not fit the dataset.
Status ReadCheckpoint(const tf::data::IteratorStateReader& reader, const DatasetSpec& spec,
                      const std::string& prefix, Snapshot* snapshot);

}  // namespace dalitf
