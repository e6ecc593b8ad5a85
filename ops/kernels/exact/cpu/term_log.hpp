#pragma once

#include <span>
#include <vector>

#include "ops/kernels/exact/cpu/tile_layout.hpp"

namespace strew::detail {

/// One of the doubles whose true sum is a cell's sum.
struct Term {
  int64_t cell;
  double value;
};

/// The terms of one thread that no tile holds.
class TermLog {
 public:
  void push(int64_t cell, double value) { terms_.push_back({cell, value}); }
  [[nodiscard]] int64_t size() const { return std::ssize(terms_); }

  // Call one of these after the last `push` and before `in_tile`.
  void sort_by_tile(const TileLayout& layout);
  void sort_by_cell(const TileLayout& layout);
  [[nodiscard]] std::span<const Term> in_tile(int64_t tile) const;

  [[nodiscard]] int64_t bytes_held() const;

 private:
  std::vector<Term> terms_;
  std::vector<std::size_t> tile_ends_;
};

}  // namespace strew::detail
