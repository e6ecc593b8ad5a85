#pragma once

// Turns a selection's index operands into one key for each selected element or row.

#include "ops/kernels/common/positions.hpp"
#include "ops/kernels/common/strided_loop.hpp"
#include "ops/kernels/problem/keys.hpp"
#include "ops/selection/selection.hpp"

namespace strew::detail {

/// The selected element at coordinates p is the table's at the offset origin + dot(p,
/// table_strides) + key * key_stride.
struct Keys {
  KeyReader reader{};
  Shape index_strides{};
  Shape table_strides{};
  int64_t key_stride = 0;
  int64_t origin = 0;
  bool every_key_is_a_row = true;  ///< otherwise some keys fall between the table's elements
};

/// Checked keys in the workspace. A key with all bits set is a skipped index.
struct CombinedKeys : Keys {
  Positions values{};
  int64_t count = 0;
};

/// Throws the IndexError for the index at this row-major position, which is counted without the
/// broadcast dimensions.
[[noreturn]] void report_bad_index(const Runtime& runtime, const IndexedAxis& axis,
                                   int64_t position, Bounds bounds);

/// Reads and checks the indices of one call. Kernels only set a flag when they meet a bad index;
/// this class then finds it for the error message.
class IndexResolver {
 public:
  IndexResolver(Runtime& runtime, const Selection& selection, const Shape& table_strides,
                std::optional<Bounds> bounds);

  /// Whether kernels can read the index directly: there is a single index operand, and the rows
  /// that it picks among are evenly spaced in the table.
  [[nodiscard]] bool reads_in_place() const;

  /// The index operand itself if `reads_in_place()`, else `combined(false)`.
  [[nodiscard]] Keys keys() const;

  /// Checks the index operands and combines them into one row-major array of keys. It leaves out
  /// the table dimensions along which the index is constant. With `absorb_slices`, a key also
  /// encodes the coordinates of the table dimensions along which the index varies.
  [[nodiscard]] CombinedKeys combined(bool absorb_slices) const;

  /// Throws IndexError for the first bad index, if there is one.
  void validate() const;

  /// Reads the kernels' bad-index flag, which blocks, and calls `validate` only if it is set.
  void check_flag() const;

  /// Launches a kernel that sets the returned device flag if an index is bad, and does not wait.
  /// Returns null if no index can be bad.
  [[nodiscard]] const int* launch_index_check() const;

  /// Whether the indices are still unchecked, and the bounds mode can reject one.
  [[nodiscard]] bool may_fail() const;

  [[nodiscard]] int64_t index_bytes() const;

 private:
  [[nodiscard]] KeyReader reader(const IndexedAxis& axis) const;
  [[nodiscard]] bool may_skip() const;
  [[nodiscard]] StridedLoop digits_of(const IndexedAxis& axis) const;
  [[nodiscard]] Shape selection_strides() const;

  Runtime& runtime_;
  const Selection& selection_;
  Shape table_strides_;
  Bounds bounds_;
  int* bad_index_flag_;
  mutable bool are_checked_;
};

/// One dimension of a selection, with its strides in the table, the dense operand and the index.
inline Dim dim_of(const Selection& selection, const Keys& keys, const Shape& dense_strides,
                  int dim) {
  return {selection.shape[dim],
          {keys.table_strides[dim], dense_strides[dim], keys.index_strides[dim]}};
}

}  // namespace strew::detail
