// Keeps a pipeline running ahead of its consumer, and decides what each error costs.
#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "feeder.h"
#include "pipeline.h"

namespace dalitf {

// One future batch: a run in flight, or the error that will be raised in its place.
struct Step {
  Status error;
  std::vector<InputBatch> inputs;
};

enum class Progress {
  kInProgress,   // Each batch taken starts another run.
  kStopPending,  // An input has ended; the steps in flight are still to be taken.
  kStopped,
};

// All that is needed to continue elsewhere.
struct Snapshot {
  int batch_size = 0;
  Progress progress = Progress::kInProgress;
  std::string pipeline;
  std::deque<Step> steps;
};

class Prefetcher {
 public:
  // Fills a step from the inputs, and returns false if they have ended.
  using Pull = std::function<bool(Step*)>;
  // Makes tensors of a run's outputs, whose types are known to be the declared ones.
  using Convert = std::function<Status(const std::vector<Output>&)>;

  Status Build(const PipelineOptions& options, const std::vector<InputSpec>& inputs,
               const std::vector<tf::DataType>& dtypes, const Device& device);

  const Pipeline& pipeline() const { return pipeline_; }
  // The error that ended the iteration, if one did.
  const Status& failure() const { return failure_; }

  // Starts runs until the queue is full.
  void Fill(const Pull& pull);
  // Takes one step, and starts another.
  Status Next(const Pull& pull, const Convert& convert, bool* ended);

  Status Save(Snapshot* snapshot);
  // Must come before the first Fill.
  Status Restore(Snapshot snapshot);

 private:
  void Start(Step step);
  Status Finish(const Convert& convert);
  Status OperatorFailed(const Status& error);
  Status Abandon(const Status& error);

  Pipeline pipeline_;
  Feeder feeder_;
  Device device_;
  std::vector<tf::DataType> dtypes_;
  int batch_size_ = 0;

  Progress progress_ = Progress::kInProgress;
  std::deque<Step> steps_;
  Status failure_;
  Status last_operator_error_;
  int repeats_ = 0;  // How many runs in a row have ended in last_operator_error_.
};

}  // namespace dalitf
