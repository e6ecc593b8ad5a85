#pragma once

// Data on the host: the user's datasets, and what an application prepares itself.

#include <array>
#include <string>
#include <vector>

#include "framework/batch/report/xml.hpp"
#include "framework/core/text.hpp"
#include "strew/strew.hpp"

namespace strew::app {

using detail::text;
using detail::xml_escaped;

/// In a wanted shape, matches any extent.
inline constexpr std::int64_t any_extent = -1;

/// A dataset that a command-line flag names.
struct Input {
  std::string flag;
  std::string place;  ///< FILE:/DATASET

  explicit operator bool() const { return !place.empty(); }
  bool operator==(const Input&) const = default;

  /// Reads it row-major into host memory, and rejects it if it is empty or not finite. A matrix is
  /// transposed if only that fits `wanted`, and a single row or column is accepted as a vector.
  [[nodiscard]] ConstTensor read(DType dtype, const Shape& wanted) const;

  /// Reads int32 indices and subtracts `base`. All must then be from 0 to `extent` - 1.
  [[nodiscard]] ConstTensor read_indices(const Shape& wanted, int base, int extent) const;

  /// Throws DataError, which ends the program with the exit code for bad data.
  [[noreturn]] void reject(const std::string& why) const;
};

// These are views of the vector's memory, not copies.
template <class T>
ConstTensor elements_of(const std::vector<T>& values) {
  return {values.data(), detail::dtype_of<T>(), {std::ssize(values)}, {1}, Memory::host};
}

template <class T, std::size_t Width>
ConstTensor rows_of(const std::vector<std::array<T, Width>>& rows) {
  constexpr auto width = static_cast<std::int64_t>(Width);
  return {rows.data(), detail::dtype_of<T>(), {std::ssize(rows), width}, {width, 1}, Memory::host};
}

}  // namespace strew::app
