// Reads the input datasets of an iterator, one element at a time.
#pragma once

#include <memory>
#include <vector>

#include "dataset.h"
#include "host_runtime.h"
#include "step.h"
#include "tensorflow/core/framework/cancellation.h"

namespace dalitf {

class InputReader {
 public:
  using Iterators = std::vector<std::unique_ptr<tf::data::IteratorBase>>;

  Status Open(tf::data::IteratorContext* context, const tf::data::IteratorBase& parent,
              const Dataset& dataset, const Device& device);

  const Iterators& iterators() const { return iterators_; }
  // The context for any call on an input's iterator.
  tf::data::IteratorContext::Params ContextOf(size_t input, tf::data::IteratorContext* parent);

  // Whether the program can see when an input is read, as with a Python generator or a queue.
  bool has_external_state() const { return has_external_state_; }

  // Reads the next element of the current step, and may block. Returns true after the last one.
  bool ReadElement();
  // Returns the step that has been read. It lacks data if an input has ended.
  Step TakeStep(bool* ended);
  void DiscardStep();

  // Interrupts the inputs permanently. Any thread may call this.
  void Cancel() { cancellation_.StartCancel(); }

 private:
  const DatasetSpec* spec_ = nullptr;
  bool has_external_state_ = false;
  // Separate from the iterator's, so that a step that times out loses no element.
  tf::CancellationManager cancellation_;
  std::unique_ptr<HostRuntime> host_;  // Only for host inputs of an iterator on a GPU.
  std::vector<std::unique_ptr<tf::data::IteratorContext>> contexts_;
  Iterators iterators_;

  Step step_;
  size_t input_ = 0;
  int elements_ = 0;  // How many the current input has given for the current step.
  bool ended_ = false;
};

}  // namespace dalitf
