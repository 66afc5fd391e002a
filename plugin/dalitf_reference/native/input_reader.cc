#include "input_reader.h"

#include <string>
#include <utility>

namespace dalitf {

using tf::data::IteratorContext;

Status InputReader::Open(IteratorContext* context, const tf::data::IteratorBase& parent,
                         const Dataset& dataset, const Device& device) {
  spec_ = &dataset.spec();
  has_external_state_ = !dataset.CheckExternalState().ok();
  iterators_.resize(dataset.inputs().size());
  for (size_t i = 0; i < iterators_.size(); ++i) {
    if (device.is_gpu() && spec_->inputs[i].on_host && !host_) {
      host_ = std::make_unique<HostRuntime>();
      TF_RETURN_IF_ERROR(host_->Create(context->flr()));
    }
    IteratorContext::Params params = ContextOf(i, context);
    IteratorContext creating(params);
    const std::string prefix = parent.prefix() + "[" + std::to_string(i) + "]";
    TF_RETURN_IF_ERROR(
        dataset.inputs()[i]->MakeIterator(&creating, &parent, prefix, &iterators_[i]));
    params.is_restoring = false;
    contexts_.push_back(std::make_unique<IteratorContext>(std::move(params)));
  }
  return Status();
}

IteratorContext::Params InputReader::ContextOf(size_t input, IteratorContext* parent) {
  IteratorContext::Params params(parent);
  params.cancellation_manager = &cancellation_;
  params.symbolic_checkpoint = false;
  if (host_ && spec_->inputs[input].on_host) host_->Apply(&params);
  return params;
}

// Every input is read for every step, even after another one has failed or ended. The inputs then
// stay aligned, and each `source` reaches the end of its epoch, as in standalone DALI.
bool InputReader::ReadElement() {
  std::vector<tf::Tensor> element;
  bool ended = false;
  const Status status = iterators_[input_]->GetNext(contexts_[input_].get(), &element, &ended);
  ended = ended && status.ok();
  ended_ |= ended;
  if (!ended_) {
    step_.inputs.resize(iterators_.size());
    step_.error.Update(status);
    if (status.ok()) step_.inputs[input_].push_back(std::move(element[0]));
  }
  if (ended || spec_->inputs[input_].batched || ++elements_ == *spec_->options.batch_size) {
    elements_ = 0;
    ++input_;
  }
  return input_ == iterators_.size();
}

Step InputReader::TakeStep(bool* ended) {
  *ended = ended_;
  Step step = std::move(step_);
  DiscardStep();
  return step;
}

void InputReader::DiscardStep() {
  step_ = {};
  input_ = elements_ = 0;
  ended_ = false;
}

}  // namespace dalitf
