#include "ops/kernels/fold.hpp"

namespace strew::detail {

void fold_wide(const Runtime& runtime, const FoldJob& job) {
  fold_in_blocks<threshold::wide_fold_bytes, true>(runtime, "strew::fold_wide", job);
}

}  // namespace strew::detail
