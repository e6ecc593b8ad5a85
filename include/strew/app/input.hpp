#pragma once

#include <string>

#include "strew/tensor.hpp"

namespace strew {
namespace detail {
class Parameters;
}

namespace app {

/// In a wanted shape, matches any extent.
inline constexpr std::int64_t any_extent = -1;

/// A parameter that names a dataset. It is false if none was given.
class Input {
 public:
  explicit operator bool() const { return !place_.empty(); }
  bool operator==(const Input& other) const { return place_ == other.place_; }

  /// FILE:/DATASET, as strew::io::read takes it.
  [[nodiscard]] const std::string& place() const { return place_; }

  /// Reads it row-major into host memory, as `dtype`. Rejects it if it has another shape than
  /// `wanted`, is empty, has an extent beyond `int`, or has a value that does not fit or is not
  /// finite. A matrix is transposed if only that fits `wanted`, and a single row or column is
  /// accepted as a vector.
  [[nodiscard]] ConstTensor read(DType dtype, const Shape& wanted) const;

  /// Reads int32 indices and subtracts `base`. All must then be from 0 to `extent` - 1.
  [[nodiscard]] ConstTensor read_indices(const Shape& wanted, int base, int extent) const;

  /// Throws an error that names the parameter, and ends the program with exit code 3 (bad data).
  [[noreturn]] void reject(const std::string& why) const;

 private:
  friend class detail::Parameters;

  std::string flag_;
  std::string place_;
};

}  // namespace app
}  // namespace strew
