#include "dataset.h"

#include <algorithm>

#include "iterator.h"

namespace dalitf {

Dataset::Dataset(tf::OpKernelContext* context, DatasetSpec spec,
                 std::vector<const DatasetBase*> inputs)
    : DatasetBase(tf::data::DatasetContext(context)),
      spec_(std::move(spec)),
      inputs_(std::move(inputs)) {
  for (const DatasetBase* input : inputs_) input->Ref();
}

Dataset::~Dataset() {
  for (const DatasetBase* input : inputs_) input->Unref();
}

// The shortest input decides. A per-sample input drops its last partial batch.
int64_t Dataset::CardinalityInternal(tf::data::CardinalityOptions options) const {
  int64_t batches = tf::data::kInfiniteCardinality;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    int64_t count = inputs_[i]->Cardinality(options);
    if (count == tf::data::kInfiniteCardinality) continue;
    if (count < 0 || *spec_.options.batch_size < 1) return tf::data::kUnknownCardinality;
    if (!spec_.inputs[i].batched) count /= *spec_.options.batch_size;
    batches = batches < 0 ? count : std::min(batches, count);
  }
  return batches;
}

Status Dataset::InputDatasets(std::vector<const DatasetBase*>* inputs) const {
  inputs->insert(inputs->end(), inputs_.begin(), inputs_.end());
  return Status();
}

Status Dataset::CheckExternalState() const {
  for (const DatasetBase* input : inputs_) TF_RETURN_IF_ERROR(input->CheckExternalState());
  return Status();
}

std::unique_ptr<tf::data::IteratorBase> Dataset::MakeIteratorInternal(
    const std::string& prefix) const {
  return std::make_unique<Iterator>(Iterator::Params{this, prefix + "::DALI"});
}

Status Dataset::AsGraphDefInternal(tf::data::SerializationContext* context,
                                   DatasetGraphDefBuilder* builder, tf::Node** node) const {
  std::vector<tf::Node*> input_nodes(inputs_.size());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    TF_RETURN_IF_ERROR(builder->AddInputDataset(context, inputs_[i], &input_nodes[i]));
  }
  return builder->AddDataset(this, /*inputs=*/{}, /*list_inputs=*/{{0, input_nodes}},
                             {spec_.attributes.begin(), spec_.attributes.end()}, node);
}

}  // namespace dalitf
