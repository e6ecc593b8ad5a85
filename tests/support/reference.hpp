#pragma once

// A naive implementation of docs/operators.md and docs/reproducibility.md. It shares no code with
// the lowering or the kernels.

#include "tests/support/arrays.hpp"

namespace strew::test::reference {

/// For each selected element, its row-major position in the table; -1 where it is skipped.
using Places = std::vector<int64_t>;

/// The row that a valid index names; -1 if it is skipped.
int64_t row_of(int64_t index, int64_t extent, Bounds bounds);

Values gather(const Values& table, const Places& places, const Scalar& fill);
Values scatter(DType dtype, Values table, const Places& places, const Values& src, Reduce reduce,
               bool include_self);

/// The gradients of a scatter. They are computed in `dtype`, which must be an accumulation type.
struct ScatterGradients {
  Values table;
  Values src;
};
ScatterGradients gradients(DType dtype, const Values& table, const Places& places,
                           const Values& src, const Values& grad, Reduce reduce, bool include_self);

/// For each element of the table, the first of `src` that equals its extreme; else -1.
Places winners(const Values& table, const Places& places, const Values& src, Reduce reduce,
               bool include_self);

/// Reduces one list, which must not be empty.
Scalar reduced(DType dtype, const Values& items, Reduce reduce);

/// The type that a reduction accumulates in.
DType wide(DType dtype);

/// Floats round, and integers wrap.
Values narrowed(DType dtype, Values values);

/// The nearest value that the type holds.
Scalar rounded(DType dtype, const Scalar& value);

}  // namespace strew::test::reference
