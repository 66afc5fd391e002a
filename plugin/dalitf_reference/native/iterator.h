// The tf.data iterator: joins the input iterators, a prefetcher and TensorFlow's checkpoints.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "dataset.h"
#include "prefetcher.h"

namespace dalitf {

class Iterator : public tf::data::DatasetIterator<Dataset> {
 public:
  using DatasetIterator::DatasetIterator;

  Status Initialize(tf::data::IteratorContext* context) override;

 protected:
  Status GetNextInternal(tf::data::IteratorContext* context, std::vector<tf::Tensor>* tensors,
                         bool* ended) override;
  Status SaveInternal(tf::data::SerializationContext* context,
                      tf::data::IteratorStateWriter* writer) override;
  Status RestoreInternal(tf::data::IteratorContext* context,
                         tf::data::IteratorStateReader* reader) override;

 private:
  Status BuildPrefetcher(std::unique_ptr<Prefetcher>* prefetcher) const;
  Prefetcher::Pull PullFromInputs(tf::data::IteratorContext* context);
  bool PullBatch(tf::data::IteratorContext* context, size_t input, Step* step);
  Status ToTensors(const std::vector<Output>& outputs, std::vector<tf::Tensor>* tensors) const;

  std::mutex mutex_;
  Device device_;
  std::vector<std::unique_ptr<IteratorBase>> inputs_;
  std::unique_ptr<Prefetcher> prefetcher_;
};

}  // namespace dalitf
