// The tf.data iterator: joins the input iterators, a prefetcher and TensorFlow's checkpoints.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "dataset.h"
#include "input_reader.h"
#include "prefetcher.h"

namespace dalitf {

class Iterator : public tf::data::DatasetIterator<Dataset> {
 public:
  using DatasetIterator::DatasetIterator;
  ~Iterator() override { inputs_.Cancel(); }

  Status Initialize(tf::data::IteratorContext* context) override;

 protected:
  Status GetNextInternal(tf::data::IteratorContext* context, std::vector<tf::Tensor>* tensors,
                         bool* ended) override;
  Status SaveInternal(tf::data::SerializationContext* context,
                      tf::data::IteratorStateWriter* writer) override;
  Status RestoreInternal(tf::data::IteratorContext* context,
                         tf::data::IteratorStateReader* reader) override;

 private:
  Status BuildRunner(std::unique_ptr<Runner>* runner) const;
  Status StartPrefetcher(std::unique_ptr<Runner> runner, Snapshot snapshot);
  // Starts one from the beginning if there is none.
  Status GetPrefetcher(std::shared_ptr<Prefetcher>* prefetcher);
  Status ToTensors(const std::vector<Output>& outputs, std::vector<tf::Tensor>* tensors) const;

  Device device_;
  InputReader inputs_;
  std::mutex mutex_;
  std::shared_ptr<Prefetcher> prefetcher_;  // Last, because its threads use the other members.
};

}  // namespace dalitf
