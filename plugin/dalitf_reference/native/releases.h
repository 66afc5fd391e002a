// Returns GPU memory to DALI once TensorFlow's kernels are done with it.
//
// TensorFlow drops a tensor when its last kernel is queued, not when it is done. DALI could free
// the memory in the order of TensorFlow's stream, but it reclaims such blocks only when its pool
// is empty, and until then each holds a CUDA event: small batches would accumulate without limit.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "handles.h"
#include "status.h"
#include "tensorflow/core/framework/device_base.h"

namespace dalitf {

class Releases : public std::enable_shared_from_this<Releases> {
 public:
  Releases(tf::EventMgr* events, stream_executor::Stream* stream)
      : events_(events), stream_(stream) {}

  // Releases the list when the stream has run all that is queued now, or later. A training step
  // calls this, so it normally leaves the calls to CUDA to the next Flush.
  void Defer(Owned<daliTensorList_h> list);

  // Queues the release of all deferred lists on the stream. Returns at once.
  void Flush();

  // No further Flush will come, so Defer must do that itself.
  void Close();

  // Keeps a host that runs far ahead of its GPU from filling the GPU with dropped batches.
  void WaitUntilAtMost(size_t lists);

 private:
  void Release(const std::vector<daliTensorList_h>& lists);

  tf::EventMgr* const events_;
  stream_executor::Stream* const stream_;
  std::mutex mutex_;
  std::condition_variable released_;
  std::vector<daliTensorList_h> deferred_;
  size_t pending_ = 0;  // Queued on the stream.
  bool is_closed_ = false;
};

}  // namespace dalitf
