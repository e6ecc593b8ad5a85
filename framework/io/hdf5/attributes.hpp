#pragma once

#include "framework/io/hdf5/hdf5.hpp"

namespace strew::detail {

bool has_attribute(hid_t object, const char* name);

/// The same for the root group of the object's file.
bool file_has_attribute(hid_t object, const char* name);

/// Empty if the attribute is absent, or is not one string.
std::string text_attribute(hid_t object, const char* name);

struct NumericAttribute {
  DType dtype;
  std::vector<Scalar> values;  ///< at least one
};

/// Nothing if the attribute is absent, empty or not numeric.
std::optional<NumericAttribute> numeric_attribute(hid_t object, const char* name);

}  // namespace strew::detail
