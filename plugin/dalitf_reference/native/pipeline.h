// A DALI pipeline, built from its serialized form.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device.h"
#include "handles.h"
#include "output.h"
#include "status.h"

namespace dalitf {

constexpr int kNoGpu = -99999;  // DALI's CPU_ONLY_DEVICE_ID

// An absent value leaves the serialized pipeline's in force.
struct PipelineOptions {
  std::string serialized;
  std::optional<int> batch_size;
  std::optional<int> num_threads;
  std::optional<int> device_id;
  bool separated = false;
  bool dynamic = false;
  int cpu_depth = 2;
  int gpu_depth = 2;
  bool memory_stats = false;
};

// The outputs of one run. Most executors get their buffers back when this is destroyed.
struct Results {
  Owned<daliPipelineOutputs_h> handle;
  std::vector<Output> outputs;
};

class Pipeline {
 public:
  Status Build(const PipelineOptions& options);

  daliPipeline_h handle() const { return handle_.get(); }
  const std::vector<std::string>& input_names() const { return input_names_; }
  const std::vector<daliStorageDevice_t>& output_devices() const { return output_devices_; }
  // How many runs are kept in flight.
  size_t depth() const { return depth_; }
  // The other executors stop for good at an operator's first error.
  bool survives_errors() const { return dynamic_; }

  // Starts one run, and returns at once.
  Status Run();
  // The results of the oldest run, ready for use on `device`.
  Status Pop(const Device& device, Results* results);

  // The state that follows the last results popped.
  Status Save(std::string* state);
  // Must come before the first run.
  Status Restore(const std::string& state);

 private:
  Status Describe();
  bool DeliversOnStream(const Device& device) const;

  Owned<daliPipeline_h> handle_;
  std::vector<std::string> input_names_;
  std::vector<daliStorageDevice_t> output_devices_;
  std::optional<int> device_id_;
  size_t depth_ = 0;
  bool dynamic_ = false;
};

}  // namespace dalitf
