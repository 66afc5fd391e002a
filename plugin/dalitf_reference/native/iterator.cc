#include "iterator.h"

#include "checkpoint.h"
#include "placement.h"
#include "shapes.h"
#include "tensorflow/core/framework/device.h"

namespace dalitf {
namespace {

constexpr char kSnapshotKey[] = "snapshot";

Status AboutCheckpoint(const Status& status) {
  if (status.ok()) return status;
  return Error(status.code(), "Cannot restore the DALI checkpoint: ", status.message());
}

}  // namespace

Status Iterator::Initialize(tf::data::IteratorContext* context) {
  const std::lock_guard lock(mutex_);
  // The iterator's device, which is not always the dataset's: a transformation that has only a
  // CPU kernel, such as take(), reads the batches from the host.
  device_ = Device::Of(context->flr()->device());
  inputs_.resize(dataset()->inputs().size());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const tf::data::DatasetBase& input = *dataset()->inputs()[i];
    if (device_.is_gpu()) {
      TF_RETURN_IF_ERROR(AboutInput(dataset()->spec().inputs[i].name, CheckRunsOnGpu(input)));
    }
    const std::string input_prefix = prefix() + "[" + std::to_string(i) + "]";
    TF_RETURN_IF_ERROR(input.MakeIterator(context, this, input_prefix, &inputs_[i]));
  }
  if (context->is_restoring()) return Status();
  TF_RETURN_IF_ERROR(BuildPrefetcher(&prefetcher_));
  prefetcher_->Fill(PullFromInputs(context));
  return Status();
}

Status Iterator::BuildPrefetcher(std::unique_ptr<Prefetcher>* prefetcher) const {
  const DatasetSpec& spec = dataset()->spec();
  auto built = std::make_unique<Prefetcher>();
  TF_RETURN_IF_ERROR(
      built->Build(spec.options, spec.inputs, {spec.dtypes.begin(), spec.dtypes.end()}, device_));
  TF_RETURN_IF_ERROR(CheckOutputDevices(spec, built->pipeline()));
  *prefetcher = std::move(built);
  return Status();
}

Prefetcher::Pull Iterator::PullFromInputs(tf::data::IteratorContext* context) {
  return [this, context](Step* step) {
    step->inputs.resize(inputs_.size());
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (!PullBatch(context, i, step)) return false;
    }
    return true;
  };
}

// Goes on after an error, so that every input gives up one whole batch and they stay in step.
bool Iterator::PullBatch(tf::data::IteratorContext* context, size_t input, Step* step) {
  const DatasetSpec& spec = dataset()->spec();
  std::vector<tf::Tensor> element;
  for (int left = spec.inputs[input].batched ? 1 : *spec.options.batch_size; left > 0; --left) {
    bool ended = false;
    element.clear();
    const Status status = inputs_[input]->GetNext(context, &element, &ended);
    if (status.ok() && ended) return false;
    step->error.Update(status);
    if (status.ok()) step->inputs[input].push_back(std::move(element[0]));
  }
  return true;
}

Status Iterator::GetNextInternal(tf::data::IteratorContext* context,
                                 std::vector<tf::Tensor>* tensors, bool* ended) {
  const std::lock_guard lock(mutex_);
  if (!prefetcher_) TF_RETURN_IF_ERROR(BuildPrefetcher(&prefetcher_));
  const auto convert = [&](const std::vector<Output>& outputs) {
    return ToTensors(outputs, tensors);
  };
  return prefetcher_->Next(PullFromInputs(context), convert, ended);
}

Status Iterator::ToTensors(const std::vector<Output>& outputs,
                           std::vector<tf::Tensor>* tensors) const {
  const DatasetSpec& spec = dataset()->spec();
  const bool keep_batch = spec.options.batch_size != 1;
  std::vector<tf::Tensor> converted(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    tf::TensorShape shape;
    Status status = outputs[i].DenseShape(&shape);
    if (status.ok()) status = SqueezeToFit(spec.shapes[i], keep_batch, &shape);
    if (status.ok()) status = outputs[i].ToTensor(spec.dtypes[i], shape, device_, &converted[i]);
    TF_RETURN_IF_ERROR(AboutOutput(i, status));
  }
  for (tf::Tensor& tensor : converted) tensors->push_back(std::move(tensor));
  return Status();
}

Status Iterator::SaveInternal(tf::data::SerializationContext* context,
                              tf::data::IteratorStateWriter* writer) {
  const std::lock_guard lock(mutex_);
  if (device_.is_gpu() && !inputs_.empty()) {
    return Error(Code::kUnimplemented, "A DALI dataset with inputs has no checkpoints on a GPU");
  }
  if (!prefetcher_) TF_RETURN_IF_ERROR(BuildPrefetcher(&prefetcher_));
  Snapshot snapshot;
  TF_RETURN_IF_ERROR(prefetcher_->Save(&snapshot));
  for (const auto& input : inputs_) TF_RETURN_IF_ERROR(SaveInput(context, writer, input));
  return writer->WriteScalar(prefix(), kSnapshotKey, tf::tstring(EncodeCheckpoint(snapshot)));
}

Status Iterator::RestoreInternal(tf::data::IteratorContext* context,
                                 tf::data::IteratorStateReader* reader) {
  const std::lock_guard lock(mutex_);
  if (!reader->Contains(prefix(), kSnapshotKey)) {
    return AboutCheckpoint(Error(Code::kNotFound, "it is of another dataset or another plugin"));
  }
  // Read as a tensor: ReadScalar aborts on a value of another type.
  tf::Tensor stored;
  TF_RETURN_IF_ERROR(reader->ReadTensor(prefix(), kSnapshotKey, &stored));
  if (stored.dtype() != tf::DT_STRING || stored.NumElements() != 1) {
    return AboutCheckpoint(Error(Code::kDataLoss, "it is damaged: it is not one string"));
  }
  const tf::tstring& bytes = *static_cast<const tf::tstring*>(stored.data());
  Snapshot snapshot;
  TF_RETURN_IF_ERROR(AboutCheckpoint(DecodeCheckpoint({bytes.data(), bytes.size()}, &snapshot)));

  std::unique_ptr<Prefetcher> restored;
  TF_RETURN_IF_ERROR(BuildPrefetcher(&restored));
  TF_RETURN_IF_ERROR(AboutCheckpoint(restored->Restore(std::move(snapshot))));
  for (const auto& input : inputs_) TF_RETURN_IF_ERROR(RestoreInput(context, reader, input));
  prefetcher_ = std::move(restored);
  return Status();
}

}  // namespace dalitf
