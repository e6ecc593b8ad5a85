#pragma once

// The inner loops of the gradients of `amin` and `amax`, which compilers do not auto-vectorise.
// They are in a file of their own because the GPU compiler, which builds their kernels, cannot use
// Highway. Each takes `columns` adjacent columns of one member's row.

#include "ops/core/portable.hpp"

namespace strew::detail {

/// The number of columns is a multiple of this.
template <class Real>
inline constexpr int64_t tie_columns = 32 / bytes_of<Real>;

/// How many of `columns` columns with stride `step` these loops can take.
template <class Real>
int64_t tie_columns_of(int64_t columns, int64_t step) {
  return step == 1 ? columns / tie_columns<Real> * tie_columns<Real> : 0;
}

/// Folds `factor * row` into each column's maximum, and the number of items that equal it.
template <class Real>
void count_ties(Real* maxima, Real* ties, const Real* row, Real factor, int64_t columns);

/// `summaries` has each column's result and gradient. Adds `weight` times that gradient where
/// `weight * row` equals the result.
template <class Real>
void add_tied_gradients(Real* sums, const Real* summaries, const Real* row, Real weight,
                        int64_t columns);

}  // namespace strew::detail
