#pragma once

// Gathers what all threads hold for one tile, and rounds it.

#include "ops/kernels/common/compensated_sum.hpp"
#include "ops/kernels/exact/cpu/tiles.hpp"

namespace strew::detail {

class TileSum {
 public:
  TileSum(const ScatterProblem& problem, const PartialSums& partial);

  /// Goes to another tile, and finds its parts.
  void collect(int64_t tile);

  /// Whether more than logs have parts of this tile.
  [[nodiscard]] bool is_dense() const;

  /// Calls visit(place) for each cell that a log has terms for.
  template <class Visit>
  void for_each_logged_cell(const Visit& visit) {
    sort_terms();
    for (std::size_t i = 0; i < terms_.size(); ++i) {
      if (i == 0 || terms_[i].cell != terms_[i - 1].cell) visit(terms_[i].cell);
    }
  }
  /// The result for one cell that has been touched.
  template <class Real>
  [[nodiscard]] Real finish_cell(int64_t place, Real own);

  /// Forms a compensated sum for every cell.
  void add_parts();
  /// After `add_parts`. `elements` are the own values of these cells, and become their results.
  template <class Real>
  void finish_cells(Range places, Real* __restrict elements);

 private:
  static constexpr int64_t most_cells = int64_t{1} << TileLayout::most_cell_bits;
  /// The sums of so many cells stay in the L1 cache while all parts are added.
  static constexpr int64_t block_cells = 256;

  template <class TermsAt>
  void update(Range places, bool is_first, const TermsAt& terms_at);
  void add_windows(Range places, bool is_first);
  void sort_terms();

  const ScatterProblem& problem_;
  const PartialSums& partial_;
  TileLayout layout_;

  int64_t first_cell_ = 0;
  std::vector<const double*> pairs_;
  std::vector<const double*> singles_;
  std::vector<CountWindow> windows_;
  std::vector<Term> terms_;  ///< with places in the tile for cells
  bool are_terms_sorted_ = false;
  const LongTile* long_tile_ = nullptr;

  // The members of each cell's CompensatedSum, and whether it was touched.
  alignas(cache_line) double high_[most_cells];
  double low_[most_cells];
  double lost_[most_cells];
  int64_t touched_[most_cells];
};

}  // namespace strew::detail
