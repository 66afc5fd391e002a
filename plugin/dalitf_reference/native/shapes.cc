#include "shapes.h"

#include <algorithm>
#include <vector>

namespace dalitf {
namespace {

// Two results are enough to prove an ambiguity, and the limit keeps the search polynomial.
void Remember(const tf::TensorShape& result, std::vector<tf::TensorShape>* results) {
  const bool known = std::find(results->begin(), results->end(), result) != results->end();
  if (!known && results->size() < 2) results->push_back(result);
}

std::vector<tf::TensorShape> Squeezes(const tf::PartialTensorShape& declared, bool keep_batch,
                                      const tf::TensorShape& shape) {
  // fits[n]: what the dimensions seen so far can become, to fit the first n declared ones.
  std::vector<std::vector<tf::TensorShape>> fits(declared.dims() + 1);
  fits[0].emplace_back();
  for (int axis = 0; axis < shape.dims(); ++axis) {
    const int64_t extent = shape.dim_size(axis);
    const bool removable = extent == 1 && !(axis == 0 && keep_batch);
    for (int n = declared.dims(); n >= 0; --n) {
      if (!removable) fits[n].clear();
      if (n == 0 || (declared.dim_size(n - 1) >= 0 && declared.dim_size(n - 1) != extent)) continue;
      for (tf::TensorShape longer : fits[n - 1]) {
        longer.AddDim(extent);
        Remember(longer, &fits[n]);
      }
    }
  }
  return fits.back();
}

}  // namespace

Status SqueezeToFit(const tf::PartialTensorShape& declared, bool keep_batch,
                    tf::TensorShape* shape) {
  if (declared.IsCompatibleWith(*shape)) return Status();
  const std::vector<tf::TensorShape> results = Squeezes(declared, keep_batch, *shape);
  if (results.size() == 1) {
    *shape = results[0];
    return Status();
  }
  if (results.empty()) {
    return Invalid("its shape ", shape->DebugString(), " does not fit the declared shape ",
                   declared.DebugString());
  }
  return Invalid("the declared shape ", declared.DebugString(), " is ambiguous: the shape ",
                 shape->DebugString(), " can be squeezed to ", results[0].DebugString(), " or to ",
                 results[1].DebugString());
}

}  // namespace dalitf
