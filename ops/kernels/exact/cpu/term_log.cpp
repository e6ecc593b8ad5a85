#include "ops/kernels/exact/cpu/term_log.hpp"

#include <algorithm>
#include <numeric>

namespace strew::detail {

void TermLog::sort_by_tile(const TileLayout& layout) {
  if (terms_.empty()) return;
  std::vector<std::size_t> next(static_cast<std::size_t>(layout.tiles()));
  std::vector<Term> sorted(terms_.size());
  const auto next_for = [&](const Term& term) -> std::size_t& {
    return next[static_cast<std::size_t>(layout.tile_of(term.cell))];
  };
  for (const Term& term : terms_) ++next_for(term);
  std::exclusive_scan(next.begin(), next.end(), next.begin(), std::size_t{0});
  for (const Term& term : terms_) sorted[next_for(term)++] = term;
  terms_ = std::move(sorted);
  tile_ends_ = std::move(next);
}

void TermLog::sort_by_cell(const TileLayout& layout) {
  sort_by_tile(layout);
  for (Term* first = terms_.data(); const std::size_t end : tile_ends_) {
    std::sort(first, terms_.data() + end,
              [](const Term& a, const Term& b) { return a.cell < b.cell; });
    first = terms_.data() + end;
  }
}

std::span<const Term> TermLog::in_tile(int64_t tile) const {
  if (terms_.empty()) return {};
  const auto number = static_cast<std::size_t>(tile);
  const std::size_t first = tile > 0 ? tile_ends_[number - 1] : 0;
  return std::span(terms_).subspan(first, tile_ends_[number] - first);
}

int64_t TermLog::bytes_held() const {
  return static_cast<int64_t>(terms_.capacity() * sizeof(Term) +
                              tile_ends_.capacity() * sizeof(std::size_t));
}

}  // namespace strew::detail
