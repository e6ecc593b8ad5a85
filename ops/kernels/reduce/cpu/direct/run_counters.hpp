#pragma once

#include <algorithm>

#include "ops/kernels/common/fixed_order.hpp"

namespace strew::detail {

/// For each row, how many more items its current run takes. The counters are words where the cache
/// has room, because a processor updates a word faster than a byte. They are absent if no list has
/// several runs, or if the order does not matter.
struct RunCounters {
  static_assert(run_length == 256, "a byte of 0 stands for a whole run");

  std::uint8_t* bytes = nullptr;
  std::uint32_t* words = nullptr;

  static RunCounters at(std::byte* memory, bool are_words) {
    if (are_words) return {nullptr, reinterpret_cast<std::uint32_t*>(memory)};
    return {reinterpret_cast<std::uint8_t*>(memory), nullptr};
  }

  [[nodiscard]] STREW_INLINE bool exist() const { return bytes != nullptr || words != nullptr; }

  /// Begins the first run of each row, which has that many items already.
  void start(Range rows, int64_t own_items) const {
    const auto room = static_cast<std::uint32_t>(run_length - own_items);
    if (bytes != nullptr)
      std::fill(bytes + rows.first, bytes + rows.last, static_cast<std::uint8_t>(room));
    if (words != nullptr) std::fill(words + rows.first, words + rows.last, room);
  }

  STREW_INLINE void start_next_run(int64_t key) const {
    if (bytes != nullptr) bytes[key] = 0;
    if (words != nullptr) words[key] = run_length;
  }

  /// Whether the item that was just counted filled its run.
  [[nodiscard]] STREW_INLINE bool is_full(int64_t key) const {
    return bytes != nullptr ? bytes[key] == 0 : words != nullptr && words[key] == 0;
  }
};

}  // namespace strew::detail
