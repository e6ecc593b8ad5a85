#pragma once

// The first pass of the strategy `binned`: a stable partition of the contributions into bins, each
// of which has few enough destinations to fit in cache. Each worker takes a consecutive part of the
// list, and keeps one open *page* for each bin in its cache. A full page moves to memory. So a bin
// consists of the full pages and then the open page of each worker in turn.

#include "ops/kernels/reduce/reduce.hpp"
#include "ops/kernels/resolve/sample.hpp"

namespace strew::detail {

/// Contributions to one bin. In a full page, the rows follow the keys.
struct BinPage {
  const std::uint16_t* keys = nullptr;
  const std::byte* rows = nullptr;
  int64_t count = 0;
};

/// One worker's pages.
struct WorkerPages {
  std::byte* full;  ///< in the order in which they filled up
  // The open pages: [bin][entry], where the bins lie `Bins::open_stride` entries apart.
  std::uint16_t* open_keys;
  std::byte* open_rows;
  std::uint32_t* cursors;  ///< [bin]: see `Bins::cursor_bits`
  std::uint32_t* order;    ///< the numbers of the full pages, sorted by bin
  std::uint32_t* bounds;   ///< [bin]: where it starts in `order`
};

/// The first `ranges` bins cover the destinations. After them comes one bin for each hot key, that
/// is, each key that the sample found to be very frequent, and then one for skipped indices.
struct Bins {
  /// A cursor packs two counters, so that one addition advances both: the high bits are the next
  /// free entry of the open pages, and these low bits wrap to 0 when the page is full.
  static constexpr int cursor_bits = 10;
  static constexpr std::uint32_t cursor_mask = (1U << cursor_bits) - 1;

  int64_t extent;
  int64_t ranges;
  int bits;  ///< a bin has 2^bits consecutive rows
  int64_t hot_count;
  int64_t row_bytes;
  int64_t capacity;  ///< of a page
  int64_t workers;
  WorkerPages* pages = nullptr;  ///< [worker]

  [[nodiscard]] int64_t total() const { return ranges + hot_count + 1; }
  [[nodiscard]] int64_t key_bytes() const { return capacity * bytes_of<std::uint16_t>; }
  [[nodiscard]] int64_t page_bytes() const { return key_bytes() + capacity * row_bytes; }
  /// Padded away from a power of two, to avoid cache set conflicts between the open pages.
  [[nodiscard]] int64_t open_stride() const { return capacity + 8; }
  [[nodiscard]] int64_t open_count(int64_t worker, int64_t bin) const {
    return (pages[worker].cursors[bin] >> cursor_bits) - bin * open_stride();
  }

  [[nodiscard]] Range rows_of(int64_t bin) const {
    return task_range(bin, int64_t{1} << bits, extent);
  }

  /// Calls visit(page, later) for the pages of a bin that some workers filled, in order. `later` is
  /// a page that will be visited soon, for `visit` to prefetch.
  template <class Visit>
  STREW_INLINE void for_each_page(int64_t bin, Range of_workers, const Visit& visit) const {
    PageWalk next{*this, bin, of_workers};
    PageWalk later = next;
    for (int i = 0; i < divide_up(threshold::prefetch_bytes, page_bytes()); ++i) later.take();
    for (BinPage page = next.take(); page.keys != nullptr; page = next.take()) {
      const BinPage soon = later.take();
      if (page.count > 0) visit(page, soon.keys != nullptr ? soon : page);
    }
  }

 private:
  struct PageWalk {
    const Bins& bins;
    int64_t bin;
    Range workers;
    int64_t taken = 0;  ///< of the current worker's full pages

    STREW_INLINE BinPage take() {
      if (workers.size() == 0) return {};
      const WorkerPages& of = bins.pages[workers.first];
      if (const int64_t at = of.bounds[bin] + taken++; at < of.bounds[bin + 1]) {
        const std::byte* const start = of.full + of.order[at] * bins.page_bytes();
        return {reinterpret_cast<const std::uint16_t*>(start), start + bins.key_bytes(),
                bins.capacity};
      }
      taken = 0;
      const int64_t entry = bin * bins.open_stride();
      return {of.open_keys + entry, of.open_rows + entry * bins.row_bytes,
              bins.open_count(workers.first++, bin)};
    }
  };
};

/// Bins the contributions of one slice, and checks its indices on the way. `list` maps a position
/// to its row of the source.
Bins fill_bins(Runtime& runtime, const ScatterProblem& problem, const StridedLoop& list,
               const Offsets& slice, const Sample& sample, const Choice& choice);

/// The rows of the hot keys, contiguous and in list order, with one group for each key.
struct HotValues {
  Groups groups;
  const void* values;
};
HotValues collect_hot_values(Runtime& runtime, const Bins& bins, const Sample& sample);

}  // namespace strew::detail
