#include "prefetcher.h"

#include <pthread.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "cancellation.h"
#include "tensorflow/core/platform/denormal.h"

namespace dalitf {
namespace {

// A read of one element that takes longer than this has stalled.
constexpr std::chrono::milliseconds kStallLimit(100);

}  // namespace

// Allows reading up to a number of steps while it exists. The mutex must be held at both ends.
class Prefetcher::Demand {
 public:
  Demand(Prefetcher* owner, size_t steps) : demands_(owner->demands_), steps_(steps) {
    demands_.push_back(steps);
    if (owner->reads_on_demand_) owner->wake_reader_.notify_one();
  }
  ~Demand() { demands_.erase(std::find(demands_.begin(), demands_.end(), steps_)); }

 private:
  std::vector<size_t>& demands_;
  const size_t steps_;
};

Prefetcher::Prefetcher(std::unique_ptr<Runner> runner, InputReader* inputs)
    : runner_(std::move(runner)),
      inputs_(inputs),
      depth_(runner_->pipeline().depth()),
      reads_on_demand_(inputs != nullptr && inputs->has_external_state()) {}

Prefetcher::~Prefetcher() {
  {
    const Lock lock(mutex_);
    is_closing_ = true;
  }
  wake_reader_.notify_one();
  wake_runner_.notify_one();
  if (reader_thread_.joinable()) reader_thread_.join();
  if (runner_thread_.joinable()) runner_thread_.join();
}

Status Prefetcher::Start(Snapshot snapshot) {
  progress_ = snapshot.progress;
  steps_ = std::move(snapshot.steps);
  AddStepsWithoutInputs();
  try {
    runner_thread_ = std::thread(&Prefetcher::RunPipeline, this);
    if (inputs_ != nullptr) reader_thread_ = std::thread(&Prefetcher::ReadInputs, this);
  } catch (const std::system_error& error) {
    return Error(Code::kResourceExhausted, "Cannot start a thread for DALI: ", error.what());
  }
  return Status();
}

void Prefetcher::AddStepsWithoutInputs() {
  if (inputs_ == nullptr && LacksSteps(depth_ + 1)) steps_.resize(depth_ + 1);
}

bool Prefetcher::LacksSteps(size_t count) const {
  return progress_ == Progress::kInProgress && steps_.size() < count;
}

// One step more than DALI runs, so that the next run can start as soon as a batch is taken.
bool Prefetcher::CanRead() const {
  if (!reads_on_demand_) return inputs_ != nullptr && LacksSteps(depth_ + 1);
  return !demands_.empty() && LacksSteps(*std::max_element(demands_.begin(), demands_.end()));
}

// A batch that a consumer is about to take no longer counts, so DALI does not wait for the
// handover.
bool Prefetcher::CanStart() const {
  const size_t most = depth_ + (ready_ && was_awaited_);
  return started_ < std::min(steps_.size(), most) && !(ready_ && ready_->is_fatal);
}

// Only one batch is finished ahead. Waiting for a second would delay the start of the next run.
bool Prefetcher::CanFinish() const { return started_ > 0 && !ready_; }

Prefetcher::Clock::time_point Prefetcher::StallTime(Clock::time_point waiting_since) const {
  return std::max(reading_since_.value_or(Clock::now()), waiting_since) + kStallLimit;
}

void Prefetcher::ReadInputs() {
  pthread_setname_np(pthread_self(), "dalitf_inputs");
  Lock lock(mutex_);
  while (true) {
    wake_reader_.wait(lock, [&] { return is_closing_ || CanRead(); });
    if (is_closing_) return;
    reading_since_ = Clock::now();
    lock.unlock();
    const bool is_complete = inputs_->ReadElement();
    bool ended = false;
    Step step = is_complete ? inputs_->TakeStep(&ended) : Step();
    if (is_complete && !ended && step.error.ok()) runner_->Stage(&step);
    lock.lock();
    reading_since_.reset();
    if (is_complete && progress_ == Progress::kInProgress) {
      if (ended) progress_ = Progress::kStopPending;
      if (!ended || !step.error.ok()) steps_.push_back(std::move(step));
      if (CanStart()) wake_runner_.notify_one();
    }
    if (!CanRead()) wake_consumers_.notify_all();
  }
}

void Prefetcher::RunPipeline() {
  pthread_setname_np(pthread_self(), "dalitf_runs");
  const tf::port::ScopedDontFlushDenormal keep_denormals;
  Lock lock(mutex_);
  while (true) {
    wake_runner_.wait(lock, [&] { return is_closing_ || CanStart() || CanFinish(); });
    if (is_closing_) return;
    // The reference stays valid: other threads only add steps, or remove one that is finished.
    const bool starts = CanStart();
    Step& step = steps_[starts ? started_++ : 0];
    is_running_ = true;
    lock.unlock();
    if (starts) {
      const bool may_continue = runner_->Start(&step);
      lock.lock();
      if (!may_continue) {
        failure_ = step.error;
        progress_ = Progress::kStopPending;
        steps_.resize(started_);
      }
    } else {
      Batch batch = runner_->Finish(step);
      lock.lock();
      ready_ = std::move(batch);
      was_awaited_ = !demands_.empty();
    }
    is_running_ = false;
    if (ready_) wake_consumers_.notify_all();
  }
}

void Prefetcher::Fill() {
  Lock lock(mutex_);
  const Demand demand(this, depth_);
  while (reads_on_demand_ && LacksSteps(depth_) && Clock::now() < StallTime({})) {
    wake_consumers_.wait_until(lock, StallTime({}));
  }
}

Status Prefetcher::Next(tf::CancellationManager* cancellation, std::vector<tf::Tensor>* tensors,
                        bool* ended) {
  bool cancelled = false;
  const CancellationScope scope(cancellation, [&] {
    const Lock lock(mutex_);
    cancelled = true;
    wake_consumers_.notify_all();
  });
  Lock lock(mutex_);
  *ended = false;
  if (!AwaitBatch(lock, cancelled, scope.was_cancelled_before())) {
    return Error(Code::kCancelled, "The step was cancelled while it waited for a DALI batch");
  }
  if (!ready_) {
    *ended = true;
    progress_ = Progress::kStopped;
    return Status();
  }
  Batch batch = TakeBatch();
  const bool can_read = CanRead();
  if (steps_.empty()) wake_consumers_.notify_all();
  lock.unlock();
  wake_runner_.notify_one();
  if (can_read) wake_reader_.notify_one();
  if (batch.status.ok()) *tensors = std::move(batch.tensors);
  return batch.status;
}

// Returns true when there is a batch or the iteration has ended, and false if the call must fail.
bool Prefetcher::AwaitBatch(Lock& lock, const bool& cancelled, bool was_cancelled_before) {
  const Demand demand(this, depth_ + 1);
  const Clock::time_point since = was_cancelled_before ? Clock::time_point() : Clock::now();
  while (!cancelled) {
    const bool is_stalled = Clock::now() >= StallTime(since);
    const bool has_result = ready_ || (steps_.empty() && progress_ != Progress::kInProgress);
    if (has_result && (!reads_on_demand_ || !CanRead() || is_stalled)) return true;
    // No further signal will come, and the input may never continue.
    if (was_cancelled_before && is_stalled && steps_.empty()) break;
    wake_consumers_.wait_until(lock, is_stalled ? Clock::now() + kStallLimit : StallTime(since));
  }
  return false;
}

Batch Prefetcher::TakeBatch() {
  Batch batch = *std::exchange(ready_, std::nullopt);
  steps_.pop_front();
  --started_;
  if (batch.is_fatal) {
    failure_ = batch.status;
    progress_ = Progress::kStopped;
    steps_.clear();
    started_ = 0;
  }
  AddStepsWithoutInputs();
  return batch;
}

Status Prefetcher::Save(Snapshot* snapshot, const std::function<Status()>& save_inputs) {
  Lock lock(mutex_);
  const Demand demand(this, depth_ + 1);
  wake_consumers_.wait(lock, [&] {
    return !reading_since_ && !CanRead() && !is_running_ && !CanStart() && !CanFinish();
  });
  snapshot->progress = progress_;
  snapshot->steps = steps_;
  Pipeline& pipeline = runner_->pipeline();
  TF_RETURN_IF_ERROR(ready_ ? pipeline.Serialize(ready_->before, &snapshot->pipeline)
                            : pipeline.Serialize(runner_->State(), &snapshot->pipeline));
  return save_inputs();
}

Status Prefetcher::failure() {
  const Lock lock(mutex_);
  return failure_;
}

}  // namespace dalitf
