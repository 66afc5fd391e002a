// The element types that DALI and TensorFlow share.
#pragma once

#include <string>

#include "status.h"
#include "tensorflow/core/framework/types.h"

namespace dalitf {

// DALI_NO_TYPE where DALI has no such type.
daliDataType_t ToDaliType(tf::DataType type);

// TensorFlow's name for one of DALI's types.
std::string TypeName(daliDataType_t type);

}  // namespace dalitf
