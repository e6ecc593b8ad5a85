#pragma once

#include <algorithm>

#include "ops/kernels/common/fixed_order.hpp"
#include "ops/kernels/common/intrinsics.hpp"

namespace strew::detail {

/// For each row, how many more items its current run takes. The counters are words where the cache
/// has room, because a processor updates a word faster than a byte. They are absent if neither
/// runs nor lengths matter.
struct RunCounters {
  static_assert(run_length == 256, "a byte of 0 stands for a whole run");

  std::uint8_t* bytes = nullptr;
  std::uint32_t* words = nullptr;
  int64_t word_step = 1;  ///< more if each word follows its row's cell

  [[nodiscard]] STREW_INLINE bool exist() const { return bytes != nullptr || words != nullptr; }

  /// Begins the first run of each row, which has that many items already. Words that follow
  /// their cells are started with those.
  void start(Range rows, int64_t own_items) const {
    const auto room = static_cast<std::uint32_t>(run_length - own_items);
    if (bytes != nullptr)
      std::fill(bytes + rows.first, bytes + rows.last, static_cast<std::uint8_t>(room));
    if (words != nullptr && word_step == 1) std::fill(words + rows.first, words + rows.last, room);
  }

  STREW_INLINE void start_next_run(int64_t key) const {
    if (bytes != nullptr) bytes[key] = 0;
    if (words != nullptr) words[key * word_step] = run_length;
  }

  void take(int64_t key, int64_t items) const {
    if (bytes != nullptr) bytes[key] = static_cast<std::uint8_t>(bytes[key] - items);
    if (words != nullptr) words[key * word_step] -= static_cast<std::uint32_t>(items);
  }

  [[nodiscard]] int64_t items(int64_t key) const {
    return (run_length - (bytes != nullptr ? bytes[key] : words[key * word_step])) % run_length;
  }

  /// Whether the item that was just counted filled its run.
  [[nodiscard]] STREW_INLINE bool is_full(int64_t key) const {
    return bytes != nullptr ? bytes[key] == 0 : words != nullptr && words[key * word_step] == 0;
  }
};

/// A copy of a scalar with its counter, so that a contribution touches one cache line and not two.
template <class Cell>
struct CountedCell {
  Cell cell;
  std::uint32_t room;
};

// A loop takes its counters as a null pointer, as an array of any of these kinds, or as they are.

/// Counts an item, and returns whether it fills its run.
STREW_INLINE bool count_item(std::nullptr_t, int64_t /*key*/) { return false; }
template <class Counter>
STREW_INLINE bool count_item(Counter* counters, int64_t key) {
  return --counters[key] == 0;
}
template <class Cell>
STREW_INLINE bool count_item(CountedCell<Cell>* cells, int64_t key) {
  return --cells[key].room == 0;
}
STREW_INLINE bool count_item(RunCounters counters, int64_t key) {
  return counters.bytes != nullptr ? count_item(counters.bytes, key)
                                   : count_item(counters.words, key * counters.word_step);
}

STREW_INLINE void prefetch_counter(std::nullptr_t, int64_t /*key*/) {}
template <class Counter>
STREW_INLINE void prefetch_counter(Counter* counters, int64_t key) {
  prefetch(counters + key);
}
STREW_INLINE void prefetch_counter(RunCounters counters, int64_t key) {
  if (counters.bytes != nullptr) return prefetch_counter(counters.bytes, key);
  prefetch_counter(counters.words, key * counters.word_step);
}

}  // namespace strew::detail
