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
#pragma once

#include <string>
#include <string_view>

#include "prefetcher.h"

namespace dalitf {

// The snapshot's tensors must be in host memory.
std::string EncodeCheckpoint(const Snapshot& snapshot);

Status DecodeCheckpoint(std::string_view bytes, Snapshot* snapshot);

}  // namespace dalitf
