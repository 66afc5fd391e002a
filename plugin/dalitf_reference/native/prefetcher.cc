#include "prefetcher.h"

#include <utility>

#include "dtypes.h"

namespace dalitf {
namespace {

// DALI does not say when an operator is beyond recovery (a reader that lost a file is): it repeats
// the error in every run. Without a limit, ignore_errors() would spin on it for ever.
constexpr int kMaxRepeats = 100;

}  // namespace

Status Prefetcher::Build(const PipelineOptions& options, const std::vector<InputSpec>& inputs,
                         const std::vector<tf::DataType>& dtypes, const Device& device) {
  device_ = device;
  dtypes_ = dtypes;
  batch_size_ = options.batch_size.value_or(0);
  TF_RETURN_IF_ERROR(pipeline_.Build(options));
  if (pipeline_.output_devices().size() != dtypes.size()) {
    return Invalid("The number of outputs of the DALI pipeline is ",
                   pipeline_.output_devices().size(), ", and the number of declared dtypes is ",
                   dtypes.size());
  }
  return feeder_.Bind(pipeline_, inputs, batch_size_);
}

void Prefetcher::Fill(const Pull& pull) {
  while (progress_ == Progress::kInProgress && steps_.size() < pipeline_.depth()) {
    Step step;
    const bool complete = pull(&step);
    if (!complete) progress_ = Progress::kStopPending;
    if (complete || !step.error.ok()) Start(std::move(step));
  }
}

void Prefetcher::Start(Step step) {
  std::vector<Feeder::Prepared> prepared;
  if (step.error.ok()) step.error = feeder_.Prepare(step.inputs, device_, &prepared);
  if (step.error.ok()) {
    step.error = feeder_.Feed(prepared, device_);
    if (step.error.ok()) step.error = pipeline_.Run();
    if (!step.error.ok()) {
      // Some sources may hold a batch that others lack. The runs in flight are still good.
      failure_ = step.error;
      progress_ = Progress::kStopPending;
    }
  }
  if (!step.error.ok()) step.inputs.clear();
  steps_.push_back(std::move(step));
}

Status Prefetcher::Next(const Pull& pull, const Convert& convert, bool* ended) {
  Fill(pull);
  *ended = steps_.empty();
  if (*ended) {
    progress_ = Progress::kStopped;
    return Status();
  }
  const Step step = std::move(steps_.front());
  steps_.pop_front();
  const Status status = step.error.ok() ? Finish(convert) : step.error;
  Fill(pull);
  return status;
}

Status Prefetcher::Finish(const Convert& convert) {
  Results results;
  const Status popped = pipeline_.Pop(device_, &results);
  if (!popped.ok()) return OperatorFailed(popped);
  repeats_ = 0;
  for (size_t i = 0; i < dtypes_.size(); ++i) {
    const daliDataType_t dtype = results.outputs[i].dtype();
    if (dtype == ToDaliType(dtypes_[i])) continue;
    // Every later batch would fail alike.
    return Abandon(AboutOutput(i, Invalid("its dtype is ", TypeName(dtype), ", and ",
                                          tf::DataTypeString(dtypes_[i]), " was declared")));
  }
  return convert(results.outputs);
}

Status Prefetcher::OperatorFailed(const Status& error) {
  if (!pipeline_.survives_errors() || error.code() == Code::kInternal) return Abandon(error);
  repeats_ = error.message() == last_operator_error_.message() ? repeats_ + 1 : 1;
  last_operator_error_ = error;
  if (repeats_ < kMaxRepeats) return error;
  return Abandon(Error(error.code(), "Giving up after ", repeats_,
                       " batches in a row with this error. ", error.message()));
}

Status Prefetcher::Abandon(const Status& error) {
  failure_ = error;
  progress_ = Progress::kStopped;
  steps_.clear();
  return error;
}

Status Prefetcher::Save(Snapshot* snapshot) {
  // DALI has a state only for the end of a run that succeeded.
  if (!failure_.ok() || repeats_ > 0) {
    return Error(Code::kFailedPrecondition,
                 "Cannot save a checkpoint of a DALI pipeline whose last run failed");
  }
  snapshot->batch_size = batch_size_;
  snapshot->progress = progress_;
  snapshot->steps = steps_;
  return pipeline_.Save(&snapshot->pipeline);
}

Status Prefetcher::Restore(Snapshot snapshot) {
  if (snapshot.batch_size != batch_size_) {
    return Invalid("it has batch_size=", snapshot.batch_size,
                   ", and the dataset has batch_size=", batch_size_);
  }
  TF_RETURN_IF_ERROR(pipeline_.Restore(snapshot.pipeline));
  progress_ = snapshot.progress;
  // The pipeline is back where its consumer was, so the runs that were in flight start anew.
  for (Step& step : snapshot.steps) {
    if (failure_.ok()) Start(std::move(step));
  }
  return Status();
}

}  // namespace dalitf
