// The batches that an iterator has read from its inputs, and has not delivered yet.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "input_batch.h"

namespace dalitf {

// One future batch: its inputs, or the error that will be raised in its place.
struct Step {
  Status error;
  std::vector<InputBatch> inputs;
  // For each input, what Feeder::Stage gave. It is dropped when the step is fed.
  std::vector<std::optional<tf::Tensor>> staged;
};

enum class Progress {
  kInProgress,   // Each batch taken starts another run.
  kStopPending,  // An input has ended; the remaining steps are still to be taken.
  kStopped,
};

// The state that a checkpoint holds, apart from that of the input datasets.
struct Snapshot {
  int batch_size = 0;
  Progress progress = Progress::kInProgress;
  std::string pipeline;
  std::deque<Step> steps;
};

}  // namespace dalitf
