#pragma once

// Restating a selection's index operands as one key per point.

#include "ops/kernels/common/positions.hpp"
#include "ops/kernels/common/strided_loop.hpp"
#include "ops/kernels/problem/keys.hpp"
#include "ops/selection/selection.hpp"

namespace strew::detail {

/// The element at point p is the table's at origin + p . table_strides + key * key_stride.
struct Keys {
  KeyReader reader{};
  Shape index_strides{};
  Shape table_strides{};
  int64_t key_stride = 0;
  int64_t origin = 0;
  bool every_key_is_a_row = true;  ///< otherwise some keys fall between the table's elements
};

/// Checked keys in the workspace, with all ones for a gap.
struct CombinedKeys : Keys {
  Positions values{};
  int64_t count = 0;
};

/// The indices of one call. Kernels only flag a bad one; finding and naming it happens here.
class IndexResolver {
 public:
  IndexResolver(Runtime& runtime, const Selection& selection, const Shape& table_strides,
                Bounds bounds);

  /// Whether there is a single index operand, whose keys are evenly spaced in the table.
  [[nodiscard]] bool reads_in_place() const;

  /// Reads such an operand where it is, and combines others in the workspace.
  [[nodiscard]] Keys keys() const;

  /// Keys that are row-major over every dimension that does not just step through the table.
  /// With `absorb_slices`, they include the table dimensions along which the index varies.
  [[nodiscard]] CombinedKeys combined(bool absorb_slices) const;

  /// Throws IndexError for the first bad index, if there is one.
  void validate() const;

  /// The same, but costs a pass only if a kernel has met a bad index.
  void check_flag() const;

  /// Starts a pass that raises the returned flag if an index is bad; null if none can be.
  [[nodiscard]] const int* flag_ahead() const;

  /// Whether a bad index may yet turn up.
  [[nodiscard]] bool may_fail() const;

  [[nodiscard]] int64_t index_bytes() const;

 private:
  [[nodiscard]] KeyReader reader(const IndexedAxis& axis) const;
  [[nodiscard]] StridedLoop digits_of(const IndexedAxis& axis) const;
  [[nodiscard]] Shape selection_strides() const;

  Runtime& runtime_;
  const Selection& selection_;
  Shape table_strides_;
  Bounds bounds_;
  int* fault_;
  mutable bool are_checked_;
};

/// A selection's dimensions with the strides of all three operands.
inline Dim dim_of(const Selection& selection, const Keys& keys, const Shape& dense_strides,
                  int dim) {
  return {selection.shape[dim],
          {keys.table_strides[dim], dense_strides[dim], keys.index_strides[dim]}};
}

}  // namespace strew::detail
