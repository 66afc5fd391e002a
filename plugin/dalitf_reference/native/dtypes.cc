#include "dtypes.h"

#include <utility>

namespace dalitf {
namespace {

constexpr std::pair<tf::DataType, daliDataType_t> kSharedTypes[] = {
    {tf::DT_BOOL, DALI_BOOL},      {tf::DT_HALF, DALI_FLOAT16},  {tf::DT_FLOAT, DALI_FLOAT},
    {tf::DT_DOUBLE, DALI_FLOAT64}, {tf::DT_UINT8, DALI_UINT8},   {tf::DT_UINT16, DALI_UINT16},
    {tf::DT_UINT32, DALI_UINT32},  {tf::DT_UINT64, DALI_UINT64}, {tf::DT_INT8, DALI_INT8},
    {tf::DT_INT16, DALI_INT16},    {tf::DT_INT32, DALI_INT32},   {tf::DT_INT64, DALI_INT64},
};

}  // namespace

daliDataType_t ToDaliType(tf::DataType type) {
  for (const auto& [tf_type, dali_type] : kSharedTypes) {
    if (tf_type == type) return dali_type;
  }
  return DALI_NO_TYPE;
}

std::string TypeName(daliDataType_t type) {
  for (const auto& [tf_type, dali_type] : kSharedTypes) {
    if (dali_type == type) return tf::DataTypeString(tf_type);
  }
  return "DALI's type " + std::to_string(type) + ", which TensorFlow lacks";
}

}  // namespace dalitf
