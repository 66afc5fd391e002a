#include "input_batch.h"

#include <algorithm>

#include "dtypes.h"

namespace dalitf {
namespace {

// Up to this size, packing the samples costs less than DALI's bookkeeping for separate ones.
constexpr size_t kMaxPackedBytes = 64 << 10;

daliDeleter_t KeepAlive(const tf::Tensor& tensor) {
  return {new tf::Tensor(tensor), [](void* kept) { delete static_cast<tf::Tensor*>(kept); },
          [](void*, void*, const cudaStream_t*) {}};
}

// The shapes of all the samples, one after another.
std::vector<int64_t> SampleExtents(const InputBatch& batch, bool batched) {
  std::vector<int64_t> extents;
  const int64_t samples = batched ? batch[0].dim_size(0) : batch.size();
  for (int64_t sample = 0; sample < samples; ++sample) {
    const tf::Tensor& tensor = batch[batched ? 0 : sample];
    for (int axis = batched; axis < tensor.dims(); ++axis) extents.push_back(tensor.dim_size(axis));
  }
  extents.push_back(0);  // DALI refuses a null pointer, even for scalars.
  return extents;
}

// Where each sample starts, if they lie one after another.
std::vector<ptrdiff_t> SampleOffsets(const InputBatch& batch, bool batched, int samples) {
  std::vector<ptrdiff_t> offsets(samples);
  for (int sample = 1; sample < samples; ++sample) {
    const size_t previous =
        batched ? batch[0].tensor_data().size() / samples : batch[sample - 1].tensor_data().size();
    offsets[sample] = offsets[sample - 1] + previous;
  }
  return offsets;
}

size_t TotalBytes(const InputBatch& batch) {
  size_t bytes = 0;
  for (const tf::Tensor& tensor : batch) bytes += tensor.tensor_data().size();
  return bytes;
}

}  // namespace

std::optional<tf::Tensor> Pack(const InputBatch& batch, tf::Allocator* allocator) {
  tf::Tensor packed(allocator, tf::DT_UINT8, {static_cast<int64_t>(TotalBytes(batch))});
  if (!packed.IsInitialized()) return std::nullopt;
  char* end = static_cast<char*>(packed.data());
  for (const tf::Tensor& sample : batch) {
    const auto bytes = sample.tensor_data();
    end = std::copy(bytes.begin(), bytes.end(), end);
  }
  return packed;
}

Status Locate(const InputBatch& batch, const Device& device, daliBufferPlacement_t* placement) {
  bool on_host = false, on_gpu = false;
  for (const tf::Tensor& tensor : batch) {
    if (tensor.NumElements() == 0) continue;
    const tf::AllocatorMemoryType memory = tensor.GetMemoryType();
    const bool is_gpu = memory == tf::AllocatorMemoryType::kUnknown
                            ? device.is_gpu()
                            : memory == tf::AllocatorMemoryType::kDevice;
    (is_gpu ? on_gpu : on_host) = true;
  }
  if (on_gpu && (on_host || !device.is_gpu())) {
    return Invalid("its data is not on the device of the DALI dataset");
  }
  *placement = on_gpu ? device.placement : Device().placement;
  return Status();
}

Status ToTensorList(const InputBatch& batch, bool batched, const std::string& layout,
                    daliBufferPlacement_t placement, std::optional<tf::Tensor> packed,
                    Owned<daliTensorList_h>* list) {
  daliTensorList_h handle = nullptr;
  RETURN_IF_DALI_ERROR(daliTensorListCreate(&handle, placement));
  list->reset(handle);
  const daliDataType_t dtype = ToDaliType(batch[0].dtype());
  const int rank = batch[0].dims() - batched;
  const int samples = batched ? batch[0].dim_size(0) : batch.size();
  const std::vector<int64_t> extents = SampleExtents(batch, batched);

  const bool on_host = placement.device_type == DALI_STORAGE_CPU;
  if (!batched && !packed && on_host && TotalBytes(batch) <= kMaxPackedBytes) {
    packed = Pack(batch, tf::cpu_allocator());
  }
  if (batched || packed) {
    const tf::Tensor& whole = batched ? batch[0] : *packed;
    // DALI calls the offsets optional, but without them `fn.reshape` gives unwritten memory.
    const std::vector<ptrdiff_t> offsets = SampleOffsets(batch, batched, samples);
    return FromDali(daliTensorListAttachBuffer(handle, samples, rank, extents.data(), dtype,
                                               layout.c_str(), whole.data(), offsets.data(),
                                               KeepAlive(whole)));
  }
  std::vector<daliTensorDesc_t> descriptions;
  std::vector<daliDeleter_t> deleters;
  for (int i = 0; i < samples; ++i) {
    descriptions.push_back({rank, &extents[i * rank], dtype, nullptr, batch[i].data()});
    deleters.push_back(KeepAlive(batch[i]));
  }
  return FromDali(daliTensorListAttachSamples(handle, samples, rank, dtype, layout.c_str(),
                                              descriptions.data(), deleters.data()));
}

}  // namespace dalitf
