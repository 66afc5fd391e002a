// Tells a waiting step that TensorFlow has cancelled it, for example after a timeout.
#pragma once

#include <functional>
#include <utility>

#include "status.h"
#include "tensorflow/core/framework/cancellation.h"

namespace dalitf {

// Calls `callback`, from another thread, if `manager` is cancelled while this object exists.
class CancellationScope {
 public:
  CancellationScope(tf::CancellationManager* manager, std::function<void()> callback)
      : manager_(manager) {
    if (manager_ == nullptr) return;
    token_ = manager_->get_cancellation_token();
    was_cancelled_before_ = !manager_->RegisterCallback(token_, std::move(callback));
  }

  // Waits for a callback that is running.
  ~CancellationScope() {
    if (manager_ != nullptr && !was_cancelled_before_) manager_->DeregisterCallback(token_);
  }

  // TensorFlow cancels an iterator permanently, so its later steps get no signal.
  bool was_cancelled_before() const { return was_cancelled_before_; }

 private:
  tf::CancellationManager* const manager_;
  tf::CancellationToken token_{};
  bool was_cancelled_before_ = false;
};

}  // namespace dalitf
