#pragma once

// Where an owner keeps the results of full runs: a list of pages from a pool that all owners share,
// since nobody knows in advance whose rows have the long lists.

#include "ops/core/memory.hpp"
#include "ops/kernels/common/atomics.hpp"
#include "ops/kernels/common/fixed_order.hpp"
#include "ops/kernels/problem/keys.hpp"

namespace strew::detail {

/// Each key is followed, after the page's header, by its row.
struct alignas(cache_line) LogPage {
  static constexpr int64_t capacity = 16;

  NarrowKey keys[capacity];
  LogPage* next = nullptr;
  int64_t count = 0;

  [[nodiscard]] std::byte* rows() { return reinterpret_cast<std::byte*>(this + 1); }
};

class LogPool {
 public:
  LogPool() = default;

  /// Has room for `passes` passes over `count` contributions, each shared among `owners`.
  LogPool(Workspace& workspace, int64_t passes, int64_t owners, int64_t count, int64_t row_bytes)
      : page_bytes_(bytes_of<LogPage> + round_up(LogPage::capacity * row_bytes, cache_line)),
        taken_(workspace.take<int64_t>(1)) {
    // A level logs at most one run for every 255 items, and then one more entry for each of them.
    int64_t pages = 0;
    for (int64_t entries = count; (entries = entries / (run_length - 1) * 2) > 0;)
      pages += entries / LogPage::capacity + owners;
    memory_ = workspace.take<std::byte>(passes * pages * page_bytes_);
    *taken_ = 0;
  }

  [[nodiscard]] LogPage* new_page() const {
    return new (memory_ + fetch_and_increment(taken_) * page_bytes_) LogPage;
  }

 private:
  int64_t page_bytes_ = 0;
  int64_t* taken_ = nullptr;
  std::byte* memory_ = nullptr;
};

struct RunLog {
  LogPage* first = nullptr;
  LogPage* last = nullptr;
  int64_t count = 0;

  /// Adds an entry, and returns the place for its row.
  std::byte* append(const LogPool& pool, NarrowKey key, int64_t row_bytes) {
    if (count++ % LogPage::capacity == 0) {
      LogPage*& link = last == nullptr ? first : last->next;
      last = link = pool.new_page();
    }
    last->keys[last->count] = key;
    return last->rows() + last->count++ * row_bytes;
  }
};

}  // namespace strew::detail
