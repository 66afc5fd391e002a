// The kernel of the DALIDataset op: from attributes and input datasets to a Dataset.
#include "attributes.h"
#include "dataset.h"
#include "placement.h"

namespace dalitf {
namespace {

PipelineOptions ReadDatasetOptions(Attributes& attributes) {
  PipelineOptions options;
  options.serialized = attributes.Get<std::string>("pipeline");
  options.batch_size = attributes.Get<int>("batch_size");
  options.num_threads = IfAtLeast(1, attributes.Get<int>("num_threads"));
  options.device_id = IfAtLeast(0, attributes.Get<int>("device_id"));
  options.separated = attributes.Get<bool>("exec_separated");
  options.dynamic = attributes.Get<bool>("exec_dynamic");
  options.cpu_depth = options.gpu_depth = attributes.Get<int>("prefetch_queue_depth");
  if (options.separated) {
    options.cpu_depth = attributes.Get<int>("cpu_prefetch_queue_depth");
    options.gpu_depth = attributes.Get<int>("gpu_prefetch_queue_depth");
  }
  options.memory_stats = attributes.Get<bool>("enable_memory_stats");
  return options;
}

Status ReadInputSpecs(Attributes& attributes, size_t count, std::vector<InputSpec>* inputs) {
  const auto names = attributes.Get<std::vector<std::string>>("input_names");
  const auto layouts = attributes.Get<std::vector<std::string>>("input_layouts");
  const auto batched = attributes.Get<std::vector<int>>("input_batched");
  if (names.size() != count || layouts.size() != count || batched.size() != count) {
    return Invalid("Got ", count, " input datasets, ", names.size(), " input_names, ",
                   layouts.size(), " input_layouts and ", batched.size(), " input_batched");
  }
  for (size_t i = 0; i < count; ++i) inputs->push_back({names[i], layouts[i], batched[i] != 0});
  return Status();
}

class DatasetOp : public tf::data::DatasetOpKernel {
 public:
  explicit DatasetOp(tf::OpKernelConstruction* context) : DatasetOpKernel(context) {
    Attributes attributes(context);
    spec_.options = ReadDatasetOptions(attributes);
    spec_.dtypes = attributes.Get<tf::DataTypeVector>("output_dtypes");
    spec_.shapes = attributes.Get<std::vector<tf::PartialTensorShape>>("output_shapes");
    spec_.fail_on_device_mismatch = attributes.Get<bool>("fail_on_device_mismatch");
    spec_.placed_on_gpu = context->device_type() == tf::DeviceType(tf::DEVICE_GPU);
    OP_REQUIRES_OK(context, ReadInputSpecs(attributes, context->num_inputs(), &spec_.inputs));
    OP_REQUIRES_OK(context, attributes.status());
    OP_REQUIRES(context, spec_.dtypes.size() == spec_.shapes.size(),
                Invalid("Got ", spec_.dtypes.size(), " output_dtypes and ", spec_.shapes.size(),
                        " output_shapes"));
    for (const auto& attribute : context->def().attr()) {
      // TensorFlow writes the others itself.
      const std::string& name = attribute.first;
      if (name[0] == '_' || name == "N" || name == "output_shapes") continue;
      spec_.attributes.emplace_back(name, attribute.second);
    }
  }

 protected:
  void MakeDataset(tf::OpKernelContext* context, tf::data::DatasetBase** output) override {
    DatasetSpec spec = spec_;
    std::vector<const tf::data::DatasetBase*> inputs;
    for (size_t i = 0; i < spec.inputs.size(); ++i) {
      tf::data::DatasetBase* input = nullptr;
      OP_REQUIRES_OK(context, tf::data::GetDatasetFromVariantTensor(context->input(i), &input));
      const tf::DataTypeVector& dtypes = input->output_dtypes();
      OP_REQUIRES(context, dtypes.size() == 1,
                  AboutInput(spec.inputs[i].name,
                             Invalid("an element must be one tensor, got ", dtypes.size())));
      spec.inputs[i].dtype = dtypes[0];
      spec.inputs[i].on_host = IsOnHost(*input);
      inputs.push_back(input);
    }
    *output = new Dataset(context, std::move(spec), std::move(inputs));
  }

 private:
  DatasetSpec spec_;
};

REGISTER_KERNEL_BUILDER(Name("DALIDataset").Device(tf::DEVICE_CPU), DatasetOp);
// A dataset is a host object, wherever its tensors are.
REGISTER_KERNEL_BUILDER(
    Name("DALIDataset").Device(tf::DEVICE_GPU).HostMemory("input_datasets").HostMemory("handle"),
    DatasetOp);

}  // namespace
}  // namespace dalitf
