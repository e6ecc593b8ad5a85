#pragma once

#include "ops/kernels/common/divider.hpp"

namespace strew::detail {

/// Gives a lane its row (a run or a member) and its point, so that the loads of a warp coalesce:
/// adjacent lanes take adjacent points in LayoutRight, and adjacent rows in LayoutLeft.
class LaneOrder {
 public:
  struct Place {
    int64_t row;
    int64_t point;
  };

  template <class AnyProblem>
  LaneOrder(const AnyProblem& problem, int64_t rows)
      : rows_are_nearer_(problem.has_nearer_rows()),
        inner_(rows_are_nearer_ ? rows : problem.points()) {}

  [[nodiscard]] STREW_INLINE Place split(int64_t item) const {
    const auto [outer, inner] = inner_.divide(item);
    return rows_are_nearer_ ? Place{inner, outer} : Place{outer, inner};
  }

 private:
  bool rows_are_nearer_;
  Divider<int64_t> inner_;
};

}  // namespace strew::detail
