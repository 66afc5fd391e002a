#include "releases.h"

#include <algorithm>
#include <cstdlib>

#include "tensorflow/core/public/version.h"

// This wheel's stream_executor.h includes LLVM's headers, which the wheel lacks. EventMgr needs
// only a name from it.
#if TF_MAJOR_VERSION == 2 && TF_MINOR_VERSION == 19
#define TENSORFLOW_CORE_PLATFORM_STREAM_EXECUTOR_H_
namespace stream_executor {
class StreamExecutor;
}
#endif

#include "tensorflow/core/common_runtime/device/device_event_mgr.h"

namespace dalitf {
namespace {

// An idle iterator keeps at most this many dropped outputs.
constexpr size_t kMaxDeferred = 8;

// TensorFlow's threads keep running while the process exits and destroys DALI's pools.
struct ExitGate {
  // First used when the pools exist, so it closes before they are destroyed.
  static ExitGate& Get() {
    static ExitGate* const gate = (std::atexit(Close), new ExitGate);
    return *gate;
  }

  static void Close() {
    const std::lock_guard lock(Get().mutex);
    Get().closed = true;
  }

  std::mutex mutex;
  bool closed = false;
};

}  // namespace

void Releases::Defer(Owned<daliTensorList_h> list) {
  {
    const std::lock_guard lock(mutex_);
    deferred_.push_back(list.release());
    if (!is_closed_ && deferred_.size() <= kMaxDeferred) return;
  }
  Flush();
}

void Releases::Flush() {
  std::vector<daliTensorList_h> lists;
  {
    const std::lock_guard lock(mutex_);
    lists.swap(deferred_);
    pending_ += lists.size();
  }
  if (lists.empty()) return;
  ExitGate::Get();
  events_->ThenExecute(stream_, [self = shared_from_this(), lists] { self->Release(lists); });
}

void Releases::Close() {
  {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
  }
  Flush();
}

void Releases::Release(const std::vector<daliTensorList_h>& lists) {
  {
    const std::lock_guard lock(ExitGate::Get().mutex);
    if (!ExitGate::Get().closed) std::for_each(lists.begin(), lists.end(), ReleaseHandle());
  }
  const std::lock_guard lock(mutex_);
  pending_ -= lists.size();
  released_.notify_all();
}

void Releases::WaitUntilAtMost(size_t lists) {
  std::unique_lock lock(mutex_);
  released_.wait(lock, [&] { return pending_ <= lists; });
}

}  // namespace dalitf
