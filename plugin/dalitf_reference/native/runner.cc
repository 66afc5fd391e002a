#include "runner.h"

#include <utility>

#include "dtypes.h"

namespace dalitf {
namespace {

// DALI does not say when an operator cannot recover, as with a reader that lost a file: it repeats
// the error in every run. Without a limit, ignore_errors() would never return.
constexpr int kMaxRepeats = 100;

// How many dropped batches may still be waiting for the GPU when the next one is finished.
constexpr size_t kMaxLag = 4;

}  // namespace

Runner::~Runner() {
  if (device_.releases) device_.releases->Close();
}

Status Runner::Build(const PipelineOptions& options, const std::vector<InputSpec>& inputs,
                     const std::vector<tf::DataType>& dtypes, const Device& device,
                     Convert convert) {
  device_ = device;
  dtypes_ = dtypes;
  convert_ = std::move(convert);
  TF_RETURN_IF_ERROR(pipeline_.Build(options));
  if (pipeline_.output_devices().size() != dtypes.size()) {
    return Invalid("The number of outputs of the DALI pipeline is ",
                   pipeline_.output_devices().size(), ", and the number of declared dtypes is ",
                   dtypes.size());
  }
  return feeder_.Bind(pipeline_, inputs, options.batch_size.value_or(0));
}

bool Runner::Start(Step* step) {
  if (device_.releases) device_.releases->Flush();
  std::vector<Feeder::Prepared> prepared;
  if (step->error.ok()) step->error = feeder_.Prepare(step, device_, &prepared);
  if (step->error.ok()) {
    step->error = feeder_.Feed(prepared, device_);
    if (step->error.ok()) step->error = pipeline_.Run();
    // Some sources may now hold a batch that others lack. The earlier runs are still good.
    has_failed_ = !step->error.ok();
  }
  if (!step->error.ok()) step->inputs.clear();
  return !has_failed_;
}

Batch Runner::Finish(const Step& step) {
  Batch batch;
  batch.before = State();
  batch.status = step.error.ok() ? Collect(&batch.tensors, &batch.is_fatal) : step.error;
  has_failed_ |= batch.is_fatal;
  return batch;
}

Status Runner::Collect(std::vector<tf::Tensor>* tensors, bool* is_fatal) {
  if (device_.releases) device_.releases->WaitUntilAtMost(kMaxLag * dtypes_.size());
  Results results;
  const Status popped = pipeline_.Pop(&results);
  if (!popped.ok()) return OperatorFailed(popped, is_fatal);
  repeats_ = 0;
  for (size_t i = 0; i < dtypes_.size(); ++i) {
    const daliDataType_t dtype = results.outputs[i].dtype();
    if (dtype == ToDaliType(dtypes_[i])) continue;
    *is_fatal = true;  // Every later batch would fail in the same way.
    return AboutOutput(i, Invalid("its dtype is ", TypeName(dtype), ", and ",
                                  tf::DataTypeString(dtypes_[i]), " was declared"));
  }
  return convert_(results.outputs, tensors);
}

Status Runner::OperatorFailed(const Status& error, bool* is_fatal) {
  repeats_ = error.message() == last_operator_error_.message() ? repeats_ + 1 : 1;
  last_operator_error_ = error;
  *is_fatal = !pipeline_.survives_errors() || error.code() == Code::kInternal;
  if (*is_fatal || repeats_ < kMaxRepeats) return error;
  *is_fatal = true;
  return Error(error.code(), "Giving up after ", repeats_, " batches in a row with this error. ",
               error.message());
}

PipelineState Runner::State() {
  // DALI has a state only for the end of a run that succeeded.
  if (!has_failed_ && repeats_ == 0) return pipeline_.State();
  return {Error(Code::kFailedPrecondition,
                "Cannot save a checkpoint of a DALI pipeline whose last run failed"),
          nullptr};
}

}  // namespace dalitf
