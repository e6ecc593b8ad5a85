#pragma once

// How an Accumulator::Access adds items on a CPU.
//
// The user's kernel appends (cell, item) pairs to a per-thread buffer. The library adds them a
// block at a time, with its own compiler flags, vector instructions and prefetches. With a
// resolution, the kernel may instead add directly to a window of fixed-point integers. The code
// here must stay very short, or the compiler no longer unrolls the caller's loops.

#include <cstddef>
#include <type_traits>
#include <utility>

#include "strew/detail/host_device.hpp"

#if defined(__x86_64__) && !STREW_GPU_COMPILER && !defined(__NVCOMPILER)
#define STREW_COUNTS_INLINE 1
#else
#define STREW_COUNTS_INLINE 0
#endif

namespace strew::detail {

class ThreadSums;

/// Not int64_t: the compiler would have to assume that stores of it alias a View's strides.
using CellNumber = long long;

/// A thread's sums for consecutive cells, as integer multiples of the resolution. Each has a bias
/// of 2^62, so an overflow in either direction makes it negative.
struct InlineWindow {
  long long* counts = nullptr;
  long long minus_first = 0;
  long long size = 0;
  double per_resolution = 0;

  /// Rounds the item and adds it, unless the cell is elsewhere or the sum would be negative. An
  /// item that is too large converts to -2^63, and so makes any sum negative.
  ///
  /// C++ would compile to the same instructions, but the unrolling heuristics would count it as far
  /// larger. Only the library reads the counts, so no memory clobber is needed.
  [[nodiscard]] __attribute__((always_inline)) bool try_add([[maybe_unused]] CellNumber cell,
                                                            [[maybe_unused]] double item) const {
#if STREW_COUNTS_INLINE
    asm inline goto(
        "lea (%[cell], %[minus_first]), %%r10\n"
        "cmp %[size], %%r10\n"
        "jae %l[refused]\n"
#ifdef __AVX__
        "v"
#endif
        "cvtsd2si %[steps], %%r11\n"
        "add (%[counts], %%r10, 8), %%r11\n"
        "js %l[refused]\n"
        "mov %%r11, (%[counts], %%r10, 8)"
        :
        : [cell] "r"(cell), [minus_first] "r"(minus_first), [size] "rm"(size),
          [steps] "x"(item * per_resolution), [counts] "r"(counts)
        : "r10", "r11", "cc"
        : refused);
    return true;
  refused:
#ifndef __clang__
    __attribute__((cold));
#endif
#endif
    return false;
  }
};

/// One thread's buffer of items that have not been added yet.
struct PendingItems {
  static constexpr int capacity = 256;
  /// At least this many entries are always free.
  static constexpr int room = 16;
  static constexpr std::ptrdiff_t in_use = -1;

  alignas(64) CellNumber cells[capacity];
  union {
    float floats[capacity];
    double doubles[capacity];
  };
  std::ptrdiff_t count;  ///< `in_use` while a writer has the list
  ThreadSums* sums;
  InlineWindow window{};

  /// Cold, so that the caller's loop keeps its values in registers.
  __attribute__((cold)) void flush(std::ptrdiff_t listed) noexcept;
};

/// Has exclusive use of one buffer while it lives. If a kernel adds a fixed number of items, their
/// offsets are compile-time constants.
template <bool MayCount>
class ItemWriter {
 public:
  explicit ItemWriter(PendingItems& list)
      : list_(list), first_(list.count), window_size_(list.window.size) {
    list.count = PendingItems::in_use;
  }
  ItemWriter(const ItemWriter&) = delete;
  __attribute__((always_inline)) ItemWriter(ItemWriter&& other) noexcept
      : list_(other.list_),
        first_(other.first_),
        added_(other.added_),
        window_size_(other.window_size_) {
    other.has_list_ = false;
  }
  ItemWriter& operator=(const ItemWriter&) = delete;
  __attribute__((always_inline)) ~ItemWriter() {
    if (!has_list_) return;
    make_room();
    list_.count = first_;
  }

  template <class Real>
  __attribute__((always_inline)) void add(CellNumber cell, Real item) {
    if (is_listing()) {
      put(first_ + added_, cell, item);
    } else if (!list_.window.try_add(cell, item)) {
      put(first_++, cell, item);
    }
    if (++added_ == PendingItems::room) make_room();
  }

 private:
  [[nodiscard]] __attribute__((always_inline)) bool is_listing() const {
    return !(STREW_COUNTS_INLINE && MayCount) || window_size_ == 0;
  }

  template <class Real>
  __attribute__((always_inline)) void put(std::ptrdiff_t place, CellNumber cell, Real item) {
    list_.cells[place] = cell;
    if constexpr (std::is_same_v<Real, float>) {
      list_.floats[place] = item;
    } else {
      list_.doubles[place] = item;
    }
  }

  __attribute__((always_inline)) void make_room() {
    if (is_listing()) first_ += added_;
    added_ = 0;
    if (first_ > PendingItems::capacity - PendingItems::room) list_.flush(std::exchange(first_, 0));
  }

  PendingItems& list_;
  std::ptrdiff_t first_;
  std::ptrdiff_t added_ = 0;
  long long window_size_;
  bool has_list_ = true;
};

}  // namespace strew::detail
