#include "iterator.h"

#include <utility>

#include "checkpoint.h"
#include "placement.h"
#include "shapes.h"
#include "tensorflow/core/framework/device.h"

namespace dalitf {
namespace {

Status AboutCheckpoint(const Status& status) {
  if (status.ok()) return status;
  return Error(status.code(), "Cannot restore the DALI checkpoint: ", status.message());
}

}  // namespace

Status Iterator::Initialize(tf::data::IteratorContext* context) {
  // The iterator's device, which is not always the dataset's: a transformation that has only a
  // CPU kernel, such as take(), reads the batches from the host.
  device_ = Device::Of(context->flr()->device());
  TF_RETURN_IF_ERROR(inputs_.Open(context, *this, *dataset(), device_));
  if (context->is_restoring()) return Status();
  std::shared_ptr<Prefetcher> prefetcher;
  TF_RETURN_IF_ERROR(GetPrefetcher(&prefetcher));
  prefetcher->Fill();
  return Status();
}

Status Iterator::BuildRunner(std::unique_ptr<Runner>* runner) const {
  const DatasetSpec& spec = dataset()->spec();
  const auto convert = [this](const auto& outputs, auto* tensors) {
    return ToTensors(outputs, tensors);
  };
  *runner = std::make_unique<Runner>();
  TF_RETURN_IF_ERROR((*runner)->Build(spec.options, spec.inputs,
                                      {spec.dtypes.begin(), spec.dtypes.end()}, device_, convert));
  return CheckOutputDevices(spec, (*runner)->pipeline());
}

Status Iterator::StartPrefetcher(std::unique_ptr<Runner> runner, Snapshot snapshot) {
  InputReader* const inputs = inputs_.iterators().empty() ? nullptr : &inputs_;
  auto prefetcher = std::make_shared<Prefetcher>(std::move(runner), inputs);
  TF_RETURN_IF_ERROR(prefetcher->Start(std::move(snapshot)));
  prefetcher_ = std::move(prefetcher);
  return Status();
}

Status Iterator::GetPrefetcher(std::shared_ptr<Prefetcher>* prefetcher) {
  const std::lock_guard lock(mutex_);
  if (!prefetcher_) {
    std::unique_ptr<Runner> runner;
    TF_RETURN_IF_ERROR(BuildRunner(&runner));
    TF_RETURN_IF_ERROR(StartPrefetcher(std::move(runner), {}));
  }
  *prefetcher = prefetcher_;
  return Status();
}

Status Iterator::GetNextInternal(tf::data::IteratorContext* context,
                                 std::vector<tf::Tensor>* tensors, bool* ended) {
  std::shared_ptr<Prefetcher> prefetcher;
  TF_RETURN_IF_ERROR(GetPrefetcher(&prefetcher));
  std::vector<tf::Tensor> batch;
  TF_RETURN_IF_ERROR(prefetcher->Next(context->cancellation_manager(), &batch, ended));
  for (tf::Tensor& tensor : batch) tensors->push_back(std::move(tensor));
  return Status();
}

Status Iterator::ToTensors(const std::vector<Output>& outputs,
                           std::vector<tf::Tensor>* tensors) const {
  const DatasetSpec& spec = dataset()->spec();
  const bool keep_batch = spec.options.batch_size != 1;
  tensors->resize(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    tf::TensorShape shape;
    Status status = outputs[i].DenseShape(&shape);
    if (status.ok()) status = SqueezeToFit(spec.shapes[i], keep_batch, &shape);
    if (status.ok()) status = outputs[i].ToTensor(spec.dtypes[i], shape, device_, &(*tensors)[i]);
    TF_RETURN_IF_ERROR(AboutOutput(i, status));
  }
  return Status();
}

Status Iterator::SaveInternal(tf::data::SerializationContext* context,
                              tf::data::IteratorStateWriter* writer) {
  const DatasetSpec& spec = dataset()->spec();
  if (device_.is_gpu() && !spec.inputs.empty()) {
    return Error(Code::kUnimplemented, "A DALI dataset with inputs has no checkpoints on a GPU");
  }
  std::shared_ptr<Prefetcher> prefetcher;
  TF_RETURN_IF_ERROR(GetPrefetcher(&prefetcher));
  Snapshot snapshot;
  snapshot.batch_size = *spec.options.batch_size;
  TF_RETURN_IF_ERROR(prefetcher->Save(&snapshot, [&] {
    for (const auto& input : inputs_.iterators()) {
      TF_RETURN_IF_ERROR(SaveInput(context, writer, input));
    }
    return Status();
  }));
  return WriteCheckpoint(snapshot, spec, prefix(), writer);
}

Status Iterator::RestoreInternal(tf::data::IteratorContext* context,
                                 tf::data::IteratorStateReader* reader) {
  const std::lock_guard lock(mutex_);
  Snapshot snapshot;
  TF_RETURN_IF_ERROR(
      AboutCheckpoint(ReadCheckpoint(*reader, dataset()->spec(), prefix(), &snapshot)));
  std::unique_ptr<Runner> runner;
  TF_RETURN_IF_ERROR(BuildRunner(&runner));
  TF_RETURN_IF_ERROR(AboutCheckpoint(runner->pipeline().Restore(snapshot.pipeline)));
  if (prefetcher_) {
    prefetcher_.reset();
    inputs_.DiscardStep();
  }
  for (size_t i = 0; i < inputs_.iterators().size(); ++i) {
    tf::data::IteratorContext restoring(inputs_.ContextOf(i, context));
    TF_RETURN_IF_ERROR(RestoreInput(&restoring, reader, inputs_.iterators()[i]));
  }
  // The pipeline is back where its consumer was, so the saved steps are run again.
  return StartPrefetcher(std::move(runner), std::move(snapshot));
}

}  // namespace dalitf
