#pragma once

// The lists that have filled a run, and so have upper levels in the fixed order. Most rows never
// do, so these are kept in a hash table, which is searched once for each 256 items.

#include <algorithm>
#include <memory_resource>

#include "ops/core/memory.hpp"
#include "ops/kernels/common/atomics.hpp"
#include "ops/kernels/common/strided_loop.hpp"

namespace strew::detail {

/// A `fixed_order::OpenRuns` for each of the row's elements follows it in memory.
struct LongList {
  int64_t key;
  int64_t length;  ///< the items of its full runs
  LongList* next_in_bucket;
  LongList* next;

  [[nodiscard]] std::byte* open_runs() { return reinterpret_cast<std::byte*>(this + 1); }
};

/// Workspace memory that all threads share, since nobody knows in advance whose lists are long.
class LongListPool final : public std::pmr::memory_resource {
 public:
  LongListPool(Workspace& workspace, int64_t bytes) : memory_(workspace.take<std::byte>(bytes)) {}

 private:
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    return memory_ + fetch_and_add(&taken_, static_cast<int64_t>(bytes));
  }
  void do_deallocate(void* /*block*/, std::size_t /*bytes*/, std::size_t /*alignment*/) override {}
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  std::byte* memory_;
  int64_t taken_ = 0;
};

class LongLists {
 public:
  /// A bucket is for 2^`bucket_bits` adjacent rows.
  LongLists(std::pmr::memory_resource& memory, int64_t bytes_each, int bucket_bits)
      : memory_(memory),
        bytes_each_(static_cast<std::size_t>(bytes_each)),
        bucket_bits_(bucket_bits) {}

  /// Forgets all lists, and keeps their memory for those to come.
  void reset(Range rows, LongList** buckets) {
    rows_ = rows;
    buckets_ = buckets;
    while (first_ != nullptr) {
      LongList* const list = std::exchange(first_, first_->next);
      list->next = std::exchange(spare_, list);
    }
  }

  /// The list of this row, which is added if it is new.
  LongList& operator[](int64_t key) {
    if (first_ == nullptr) std::fill_n(buckets_, (rows_.size() >> bucket_bits_) + 1, nullptr);
    LongList*& bucket = buckets_[(key - rows_.first) >> bucket_bits_];
    for (LongList* list = bucket; list != nullptr; list = list->next_in_bucket) {
      if (list->key == key) return *list;
    }
    void* const place = spare_ != nullptr ? std::exchange(spare_, spare_->next)
                                          : memory_.allocate(bytes_each_, cache_line);
    first_ = bucket = new (place) LongList{key, 0, bucket, first_};
    return *first_;
  }

  [[nodiscard]] LongList* first() const { return first_; }

 private:
  std::pmr::memory_resource& memory_;
  std::size_t bytes_each_;
  int bucket_bits_;
  Range rows_;
  LongList** buckets_ = nullptr;
  LongList* first_ = nullptr;
  LongList* spare_ = nullptr;
};

}  // namespace strew::detail
