#pragma once

// Gathers what all threads hold for one tile, and rounds it.

#include <bitset>

#include "ops/kernels/common/compensated_sum.hpp"
#include "ops/kernels/exact/cpu/tiles.hpp"

namespace strew::detail {

class TileSum {
 public:
  /// The sums of this many cells stay in the L1 cache while all parts are added.
  static constexpr int64_t block_cells = 256;

  TileSum(const ScatterProblem& problem, const PartialSums& partial);

  /// Selects a tile, and finds what each thread holds for it.
  void collect(int64_t tile);

  /// Whether the tile has anything besides logged terms.
  [[nodiscard]] bool is_dense() const;

  /// Calls visit(place) for each cell that a log has terms for.
  template <class Visit>
  void for_each_logged_cell(const Visit& visit) const {
    std::bitset<1 << TileLayout::most_cell_bits> was_visited;
    for (const std::span<const Term> log : logs_) {
      for (const Term& term : log) {
        const auto place = static_cast<std::size_t>(term.cell - first_cell_);
        if (!was_visited[place]) visit(term.cell - first_cell_);
        was_visited[place] = true;
      }
    }
  }
  /// The result for one cell that has been touched.
  template <class Real>
  [[nodiscard]] Real finish_cell(int64_t place, Real own) const;

  /// `elements` are the own values of these cells, and become their results.
  template <class Real>
  void finish_cells(Range places, Real* elements);

  /// Writes the unrounded sums of at most `block_cells` cells to `pairs[elements[i]]`, and appends
  /// what does not fit to `extras`.
  void read_cells(Range places, const int64_t* elements, SumPair* pairs,
                  std::vector<ExtraTerm>& extras);

 private:
  template <class Sum>
  void add_cell_to(Sum& sum, int64_t place) const;
  template <class Visit>
  void for_each_term_in(Range places, const Visit& visit) const;
  template <class TermsAt>
  void update(int64_t count, bool is_first, const TermsAt& terms_at);
  void add_windows(Range places, bool is_first);
  void add_parts(Range places);
  template <class Real>
  void finish_block(Range places, Real* __restrict elements);

  const ScatterProblem& problem_;
  const PartialSums& partial_;
  TileLayout layout_;

  int64_t first_cell_ = 0;
  std::vector<const double*> pairs_;
  std::vector<const double*> singles_;
  std::vector<CountWindow> windows_;
  std::vector<std::span<const Term>> logs_;
  const LongTile* long_tile_ = nullptr;

  // The members of the CompensatedSum of each cell of a block, and whether it was touched.
  alignas(cache_line) double high_[block_cells];
  double low_[block_cells];
  double lost_[block_cells];
  int64_t touched_[block_cells];
};

}  // namespace strew::detail
