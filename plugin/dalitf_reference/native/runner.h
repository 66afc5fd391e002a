// Runs steps on a pipeline, and decides which errors end the iteration. Not thread-safe.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "feeder.h"
#include "pipeline.h"
#include "step.h"

namespace dalitf {

// The result of one step.
struct Batch {
  Status status;
  std::vector<tf::Tensor> tensors;
  bool is_fatal = false;  // The pipeline gives no batch after this error.
  PipelineState before;   // For a checkpoint that is saved before this batch is delivered.
};

class Runner {
 public:
  // Makes tensors of a run's outputs, whose types are known to be the declared ones.
  using Convert = std::function<Status(const std::vector<Output>&, std::vector<tf::Tensor>*)>;

  ~Runner();

  Status Build(const PipelineOptions& options, const std::vector<InputSpec>& inputs,
               const std::vector<tf::DataType>& dtypes, const Device& device, Convert convert);

  Pipeline& pipeline() { return pipeline_; }

  // Prepares a step that was just read. The thread that reads may call this at any time.
  void Stage(Step* step) const { feeder_.Stage(step, device_); }
  // Feeds the step and starts its run, or sets its error. Returns false if no step may follow.
  bool Start(Step* step);
  // Waits for the oldest step that was started.
  Batch Finish(const Step& step);
  // The state that follows the last finished step.
  PipelineState State();

 private:
  Status Collect(std::vector<tf::Tensor>* tensors, bool* is_fatal);
  Status OperatorFailed(const Status& error, bool* is_fatal);

  Pipeline pipeline_;
  Feeder feeder_;
  Device device_;
  std::vector<tf::DataType> dtypes_;
  Convert convert_;

  bool has_failed_ = false;
  Status last_operator_error_;
  int repeats_ = 0;  // How many runs in a row have ended in last_operator_error_.
};

}  // namespace dalitf
