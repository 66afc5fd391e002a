// The tf.data dataset: an immutable description, from which each iterator builds its own pipeline.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "feeder.h"
#include "pipeline.h"
#include "tensorflow/core/framework/dataset.h"

namespace dalitf {

struct DatasetSpec {
  PipelineOptions options;
  std::vector<InputSpec> inputs;
  tf::DataTypeVector dtypes;
  std::vector<tf::PartialTensorShape> shapes;
  bool placed_on_gpu = false;
  bool fail_on_device_mismatch = true;
  // The op's attributes as they were given, to be written back when the dataset becomes a graph.
  std::vector<std::pair<std::string, tf::AttrValue>> attributes;
};

class Dataset : public tf::data::DatasetBase {
 public:
  Dataset(tf::OpKernelContext* context, DatasetSpec spec, std::vector<const DatasetBase*> inputs);
  ~Dataset() override;

  const DatasetSpec& spec() const { return spec_; }
  const std::vector<const DatasetBase*>& inputs() const { return inputs_; }

  const tf::DataTypeVector& output_dtypes() const override { return spec_.dtypes; }
  const std::vector<tf::PartialTensorShape>& output_shapes() const override { return spec_.shapes; }
  std::string DebugString() const override { return "DALIDataset"; }
  int64_t CardinalityInternal(tf::data::CardinalityOptions options) const override;
  Status InputDatasets(std::vector<const DatasetBase*>* inputs) const override;
  Status CheckExternalState() const override;

 protected:
  std::unique_ptr<tf::data::IteratorBase> MakeIteratorInternal(
      const std::string& prefix) const override;
  Status AsGraphDefInternal(tf::data::SerializationContext* context,
                            DatasetGraphDefBuilder* builder, tf::Node** node) const override;

 private:
  const DatasetSpec spec_;
  const std::vector<const DatasetBase*> inputs_;
};

}  // namespace dalitf
