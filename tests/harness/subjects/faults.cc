// Native crashes for the toy subject.
#include <pthread.h>
#include <stdlib.h>

namespace vendor {

static void CopyBatch(volatile int* target, int value) { *target = value; }

static void* Prefetch(void*) {
  CopyBatch(nullptr, 1);
  return nullptr;
}

static void Validate() { throw 7; }

static void Release(void* buffer) { free(buffer); }

static int Descend(int depth) { return depth < 0 ? 0 : Descend(depth + 1) + 1; }

}  // namespace vendor

extern "C" {

void null_pointer() { vendor::CopyBatch(nullptr, 1); }

void in_thread() {
  pthread_t thread;
  pthread_create(&thread, nullptr, vendor::Prefetch, nullptr);
  pthread_join(thread, nullptr);
}

void uncaught() { vendor::Validate(); }

void double_free() {
  void* buffer = malloc(64);
  vendor::Release(buffer);
  vendor::Release(buffer);
}

void recursion() { vendor::Descend(0); }

void null_function() {
  void (*volatile function)() = nullptr;
  function();
}
}
