#include "ops/kernels/fold.hpp"

namespace strew::detail {

void fold_strided(const Runtime& runtime, const FoldJob& job) {
  fold_in_blocks<threshold::strided_fold_bytes, false>(runtime, "strew::fold_strided", job);
}

}  // namespace strew::detail
