#include "releases.h"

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
  ExitGate::Get();
  {
    const std::lock_guard lock(mutex_);
    ++pending_;
  }
  events_->ThenExecute(stream_,
                       [self = shared_from_this(), list = list.release()] { self->Release(list); });
}

void Releases::Release(daliTensorList_h list) {
  {
    const std::lock_guard lock(ExitGate::Get().mutex);
    if (!ExitGate::Get().closed) ReleaseHandle()(list);
  }
  const std::lock_guard lock(mutex_);
  --pending_;
  released_.notify_all();
}

void Releases::WaitUntilAtMost(size_t lists) {
  std::unique_lock lock(mutex_);
  released_.wait(lock, [&] { return pending_ <= lists; });
}

}  // namespace dalitf
