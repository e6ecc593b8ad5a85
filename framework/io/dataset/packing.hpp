#pragma once

// The attributes by which the CF conventions turn stored numbers into measurements.

#include <optional>
#include <string>
#include <vector>

#include "ops/core/window.hpp"
#include "strew/scalar.hpp"

namespace strew::detail {

class StoredArray;

enum class Decoding : std::uint8_t {
  usual,    ///< decodes floats and packed integers; other missing integers are errors
  padding,  ///< the same, but missing values become -1, for an index with bounds = skip
  floats,   ///< all integers are decoded to floats
  stored,
};

/// For the option `decode`.
constexpr Decoding decoding_for(std::optional<bool> decode) {
  return !decode ? Decoding::usual : *decode ? Decoding::floats : Decoding::stored;
}

class Packing {
 public:
  /// `dtype` is the type that the stored numbers are read as.
  Packing(const StoredArray& array, DType dtype);

  /// Such as "scale_factor = 0.25, _FillValue = -999", without the valid range. Checkpoints hold a
  /// checksum of this text, so it must stay as it is.
  [[nodiscard]] const std::string& description() const { return description_; }

  [[nodiscard]] bool scales_like(const Packing& other) const {
    return scale_.value_or(1) == other.scale_.value_or(1) &&
           offset_.value_or(0) == other.offset_.value_or(0);
  }

  /// Whether any value could be missing.
  [[nodiscard]] bool can_have_missing() const { return !rules_.empty(); }

  /// Whether a valid range or netCDF's default fill value can also mark a value as missing.
  [[nodiscard]] bool has_implied_markers() const { return rules_.size() > named_markers_; }

  /// Whether decoding changes values that are not missing, or fails.
  [[nodiscard]] bool rescales() const {
    return !fault_.empty() || scale_.value_or(1) != 1 || offset_.value_or(0) != 0;
  }

  [[nodiscard]] bool has_missing(const ConstTensor& stored) const;

  /// A row-major bool for each value.
  [[nodiscard]] ConstTensor missing_among(const ConstTensor& stored) const;

  /// Throws ArgumentError if the values cannot be decoded.
  [[nodiscard]] DType decoded_type(Decoding decoding) const;

  /// The result has the same strides, and may be `stored` itself, which is then overwritten. `box`
  /// says where the values are from, for the ArgumentError about a missing integer.
  [[nodiscard]] Tensor decoded(const Tensor& stored, Decoding decoding, const Box& box) const;

 private:
  /// One way in which a stored value is missing.
  struct Rule {
    enum class Test : std::uint8_t { equals, is_below, is_above };

    Test test;
    Scalar value;       ///< the stored type holds it exactly
    const char* cause;  ///< for messages
  };

  void read_scale(const StoredArray& array);
  void read_markers(const StoredArray& array);
  void read_valid_range(const StoredArray& array);
  [[nodiscard]] std::optional<Scalar> as_stored(const StoredArray& array,
                                                const Scalar& value) const;
  [[nodiscard]] bool is_packed() const { return scale_ || offset_; }

  template <class Visit>
  void for_each_missing(const ConstTensor& stored, const Visit& visit) const;

  DType dtype_;
  std::optional<long double> scale_;
  std::optional<long double> offset_;
  bool has_float32_attributes_ = false;
  std::vector<Rule> rules_;
  std::size_t named_markers_ = 0;  ///< the leading rules, from _FillValue and missing_value
  bool marks_with_nan_ = false;
  std::string description_;
  std::string fault_;  ///< why it cannot be decoded
};

}  // namespace strew::detail
