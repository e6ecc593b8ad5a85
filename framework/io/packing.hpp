#pragma once

// The attributes by which the CF conventions turn stored numbers into measurements.

#include <optional>
#include <string>
#include <vector>

#include "strew/scalar.hpp"
#include "strew/tensor.hpp"

namespace strew::detail {

class StoredArray;

class Packing {
 public:
  /// `dtype` is the type that the stored numbers are read as.
  Packing(const StoredArray& array, DType dtype);

  /// Such as "scale_factor = 0.25, _FillValue = -999"; empty without any of the attributes.
  [[nodiscard]] const std::string& description() const { return description_; }

  [[nodiscard]] bool scales_like(const Packing& other) const {
    return scale_.value_or(1) == other.scale_.value_or(1) &&
           offset_.value_or(0) == other.offset_.value_or(0);
  }

  /// Whether decoding would give other values than these.
  [[nodiscard]] bool changes(const ConstTensor& stored) const;

  /// Throws ArgumentError if the values or the attributes are not real numbers.
  [[nodiscard]] DType decoded_type() const;

  /// A copy with the same strides.
  [[nodiscard]] ConstTensor decoded(const ConstTensor& stored) const;

 private:
  DType dtype_;
  std::optional<long double> scale_;
  std::optional<long double> offset_;
  std::vector<std::byte> missing_;  ///< elements of type `dtype_`, none of them NaN
  bool has_float32_attributes_ = false;
  std::string description_;
  std::string fault_;  ///< why it cannot be decoded
};

}  // namespace strew::detail
