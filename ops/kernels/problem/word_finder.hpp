#pragma once

#include "ops/kernels/common/divider.hpp"
#include "ops/kernels/launch/lane.hpp"
#include "ops/kernels/problem/word_loop.hpp"

namespace strew::detail {

/// The offsets of one word in the table and in the dense operand.
template <class Offset>
struct WordOffsets {
  Offset table;
  Offset dense;
  bool has_row;  ///< its index is neither skipped nor bad
};

/// Computes the offsets of the words that a lane handles. The `WordLoop` must have at most `Rank`
/// dimensions, and its offsets must fit in `Offset`.
template <class Offset, int Rank>
class WordIndexer {
 public:
  static constexpr int batch = threshold::items_per_lane;

  explicit WordIndexer(const WordLoop& words)
      : keys_(words.keys),
        key_stride_(static_cast<Offset>(words.key_stride)),
        rank_(words.loop.rank) {
    for (int d = 0; d < rank_; ++d) {
      const Dim& dim = words.loop.dims[rank_ - 1 - d];
      dims_[d] = {Divider<Offset>(dim.extent), static_cast<Offset>(dim.step.table),
                  static_cast<Offset>(dim.step.dense), static_cast<Offset>(dim.step.index)};
    }
  }

  /// Items past the end get the offsets of word 0, so that loading them needs no branch.
  STREW_INLINE void find(const Lane& lane, WordOffsets<Offset> (&places)[batch]) const {
    Offset indices[batch];
    STREW_UNROLL_FULLY
    for (int turn = 0; turn < batch; ++turn) {
      locate(lane.has_item(turn) ? static_cast<Offset>(lane.item(turn)) : 0, places[turn],
             indices[turn]);
    }
    if (keys_.data == nullptr) return;
    int64_t keys[batch];
    keys_.read_each(indices, keys);
    STREW_UNROLL_FULLY
    for (int turn = 0; turn < batch; ++turn) {
      places[turn].has_row = keys[turn] >= 0;
      if (keys[turn] >= 0) places[turn].table += static_cast<Offset>(keys[turn]) * key_stride_;
    }
  }

 private:
  struct Loop {
    Divider<Offset> extent;
    Offset table;
    Offset dense;
    Offset index;
  };

  STREW_INLINE void locate(Offset word, WordOffsets<Offset>& place, Offset& index) const {
    place = {0, 0, true};
    index = 0;
    STREW_UNROLL_FULLY
    for (int d = 0; d < Rank; ++d) {
      if (Rank > 2 && d >= rank_) continue;  // with a break, clang cannot unroll the loop
      Offset position = word;
      if (d < Rank - 1) {
        const auto parts = dims_[d].extent.divide(word);
        position = parts.remainder;
        word = parts.quotient;
      }
      place.table += position * dims_[d].table;
      place.dense += position * dims_[d].dense;
      index += position * dims_[d].index;
    }
  }

  Loop dims_[static_cast<unsigned>(Rank)]{};  // innermost first
  KeyReader keys_;
  Offset key_stride_;
  int rank_;
};

/// Calls visit(finder) with a finder for any rank, with 32-bit offsets if they suffice.
template <class Visit>
void with_word_indexer(const WordLoop& words, const Visit& visit) {
  if (words.fits_32_bits()) return visit(WordIndexer<std::int32_t, max_rank>(words));
  visit(WordIndexer<int64_t, max_rank>(words));
}

}  // namespace strew::detail
