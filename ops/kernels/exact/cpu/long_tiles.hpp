#pragma once

// A long sum (superaccumulator) for each cell, shared by all threads. Full logs are drained into
// it, so memory stays bounded for any values. A tile allocates only the digits that its terms
// reach.

#include <array>
#include <memory>
#include <mutex>

#include "ops/kernels/exact/cpu/term_log.hpp"
#include "strew/detail/long_sum.hpp"

namespace strew::detail {

class LongTile {
 public:
  explicit LongTile(int64_t cells) : cells_(cells) {}

  void add(int64_t place, double term);

  /// Calls sum.add(value) or sum.add(integer, scale) for each part of a cell's sum.
  template <class Sum>
  void add_cell_to(Sum& sum, int64_t place) const {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    const unsigned marks = marks_ ? marks_[place] : 0;
    if ((marks & mark::plus_infinity) != 0) sum.add(infinity);
    if ((marks & mark::minus_infinity) != 0) sum.add(-infinity);
    for (int digit = 0; digit < digit_count; ++digit) {
      if (digits_[digit] && digits_[digit][place] != 0) {
        sum.add(static_cast<double>(digits_[digit][place]),
                FloatFormat<double>::least_exponent + digit * limb_bits);
      }
    }
  }

  [[nodiscard]] int64_t bytes_held() const;

 private:
  static constexpr int digit_count = LongSum<double>::limb_count;

  int64_t cells_;
  /// Digits are signed, so that a borrow does not propagate through all higher ones.
  std::unique_ptr<std::int32_t[]> digits_[digit_count];
  std::unique_ptr<std::uint8_t[]> marks_;
};

class LongTiles {
 public:
  /// Any number of threads may call this at once. The log must be sorted.
  void add(const TileLayout& layout, const TermLog& log);

  /// Null if the tile has no terms.
  [[nodiscard]] const LongTile* find(int64_t tile) const {
    return tiles_.empty() ? nullptr : tiles_[static_cast<std::size_t>(tile)].get();
  }

  void clear() { tiles_ = decltype(tiles_)(); }
  [[nodiscard]] int64_t bytes_held() const;

 private:
  std::vector<std::unique_ptr<LongTile>> tiles_;
  std::array<std::mutex, 64> locks_;  ///< striped by tile number
};

}  // namespace strew::detail
