// Keeps a pipeline running ahead of its consumer.
//
// One thread reads the inputs into a queue of steps. Another makes all calls to DALI: it starts
// the steps, and turns the oldest into tensors. The consumer only takes those tensors, so a blocked
// input cannot hold back a finished batch, and a consumer that waits can be cancelled.
//
// A program can see when an input with external state is read. Such inputs are read only while the
// consumer is in a call, as in standalone DALI. Only a read that stalls continues after the call.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "input_reader.h"
#include "runner.h"
#include "step.h"

namespace dalitf {

class Prefetcher {
 public:
  // `inputs` is null for a pipeline without external sources, and must outlive this object.
  Prefetcher(std::unique_ptr<Runner> runner, InputReader* inputs);
  // Waits for the calls to DALI and to an input that are in progress.
  ~Prefetcher();

  // Starts the threads, with the steps and the progress of a checkpoint or of an empty snapshot.
  Status Start(Snapshot snapshot);
  // Reads the first steps of inputs that have external state.
  void Fill();
  // Takes the next batch. A call that is cancelled takes nothing.
  Status Next(tf::CancellationManager* cancellation, std::vector<tf::Tensor>* tensors, bool* ended);
  // Calls `save_inputs` at the point where the snapshot is taken, while no input is being read.
  Status Save(Snapshot* snapshot, const std::function<Status()>& save_inputs);

  // The error that ended the iteration, if one did.
  Status failure();

 private:
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;
  class Demand;

  void ReadInputs();
  void RunPipeline();
  bool AwaitBatch(Lock& lock, const bool& cancelled, bool was_cancelled_before);
  Batch TakeBatch();
  void AddStepsWithoutInputs();

  bool LacksSteps(size_t count) const;
  bool CanRead() const;
  bool CanStart() const;
  bool CanFinish() const;
  Clock::time_point StallTime(Clock::time_point waiting_since) const;

  const std::unique_ptr<Runner> runner_;
  InputReader* const inputs_;
  const size_t depth_;
  const bool reads_on_demand_;

  std::mutex mutex_;
  std::condition_variable wake_consumers_, wake_reader_, wake_runner_;
  Progress progress_ = Progress::kInProgress;
  std::deque<Step> steps_;      // All that are not delivered, oldest first.
  size_t started_ = 0;          // How many of steps_ the runner has started.
  std::optional<Batch> ready_;  // The result of steps_.front().
  bool was_awaited_ = false;    // Whether a consumer was in a call when ready_ was finished.
  Status failure_;
  std::vector<size_t> demands_;  // For each consumer in a call, the number of steps to read up to.
  std::optional<Clock::time_point> reading_since_;
  bool is_running_ = false;
  bool is_closing_ = false;

  std::thread reader_thread_, runner_thread_;
};

}  // namespace dalitf
