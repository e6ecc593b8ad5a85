#pragma once

// Finding the rows of a source that are not evenly spaced. In a LayoutLeft View of cells by
// corners, for example, the corner varies fastest in the list, but the cell varies fastest in
// memory.

#include "ops/core/memory.hpp"
#include "ops/kernels/common/strided_loop.hpp"
#include "ops/policy/thresholds.hpp"

namespace strew::detail {

class PeriodicRows {
 public:
  /// How many positions `offsets_from` covers.
  static constexpr int64_t reach = 16 * threshold::key_block;

  /// Whether the rows of this list are evenly spaced, or their spacing soon repeats.
  static bool can_describe(const StridedLoop& list) {
    if (list.rank <= 1) return true;
    const int64_t period = list.size() / list.dims[0].extent;
    if (period > reach) return false;
    // The offsets must fit in 32 bits.
    int64_t farthest = (reach / period + 2) * min(std::abs(list.dims[0].step.dense), INT32_MAX);
    for (int dim = 1; dim < list.rank; ++dim)
      farthest += (list.dims[dim].extent - 1) * std::abs(list.dims[dim].step.dense);
    return farthest <= INT32_MAX;
  }

  PeriodicRows() = default;
  PeriodicRows(Workspace& workspace, const StridedLoop& list) {
    if (list.rank <= 1) return;
    period_ = list.size() / list.dims[0].extent;
    period_step_ = list.dims[0].step.dense;
    offsets_ = workspace.take<std::int32_t>(period_ + reach);
    for (int64_t at = 0; at < period_ + reach; ++at) {
      offsets_[at] = static_cast<std::int32_t>(
          at < period_ ? list.locate(at).dense : offsets_[at - period_] + period_step_);
    }
  }

  /// If so, the other members must not be called.
  [[nodiscard]] bool are_evenly_spaced() const { return offsets_ == nullptr; }

  /// The row at position `first` + i is `origin_of(first) + offsets_from(first)[i]` elements into
  /// the source.
  [[nodiscard]] int64_t origin_of(int64_t first) const { return first / period_ * period_step_; }
  [[nodiscard]] const std::int32_t* offsets_from(int64_t first) const {
    return offsets_ + first % period_;
  }

 private:
  std::int32_t* offsets_ = nullptr;
  int64_t period_ = 1;
  int64_t period_step_ = 0;
};

}  // namespace strew::detail
