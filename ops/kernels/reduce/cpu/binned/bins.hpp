#pragma once

// The first pass of the strategy `binned`: a stable partition of the contributions into bins, each
// of which has few enough destinations to fit in cache. Each worker takes a consecutive part of the
// list, and keeps one open *page* for each bin in its cache. A full page moves to memory. So a bin
// consists of the full pages and then the open page of each worker in turn.

#include "ops/kernels/reduce/reduce.hpp"
#include "ops/kernels/resolve/sample.hpp"

namespace strew::detail {

/// Up to `capacity` contributions: their keys within the bin, and then their rows.
struct BinPage {
  static constexpr int64_t capacity = threshold::bin_page;
  static constexpr int64_t key_bytes = capacity * bytes_of<std::uint16_t>;

  const std::byte* start = nullptr;
  int64_t count = 0;

  [[nodiscard]] const std::uint16_t* keys() const { return reinterpret_cast<const std::uint16_t*>(start); }
  [[nodiscard]] const std::byte* rows() const { return start + key_bytes; }
};

/// One worker's pages.
struct WorkerPages {
  std::byte* full;        ///< in the order in which they filled up
  std::byte* open;        ///< [bin], `Bins::open_stride` apart
  std::uint32_t* fills;   ///< [bin]: the contributions in the open page
  std::uint32_t* order;   ///< the numbers of the full pages, sorted by bin
  std::uint32_t* bounds;  ///< [bin]: where it starts in `order`
};

/// The destinations of a bin: `count` rows, `stride` apart.
struct BinRows {
  int64_t first;
  int64_t stride;
  int64_t count;
};

/// The first `ranges` bins cover the destinations. After them comes one bin for each hot key, that
/// is, each key that the sample found to be very frequent, and then one for skipped indices.
struct Bins {
  int64_t extent;
  int64_t ranges;
  /// Either a bin has 2^bits consecutive rows, or there are 2^bits bins that take rows in turn.
  int bits;
  bool are_interleaved;
  int64_t hot_count;
  int64_t row_bytes;
  int64_t workers;
  WorkerPages* pages = nullptr;  ///< [worker]

  [[nodiscard]] int64_t total() const { return ranges + hot_count + 1; }
  [[nodiscard]] int64_t page_bytes() const { return BinPage::key_bytes + BinPage::capacity * row_bytes; }
  /// An odd number of cache lines, so that the open pages spread over all sets of the cache.
  [[nodiscard]] int64_t open_stride() const { return round_up(page_bytes(), cache_line) | cache_line; }

  [[nodiscard]] BinRows rows_of(int64_t bin) const {
    if (are_interleaved) return {bin, ranges, divide_up(extent - bin, ranges)};
    return {bin << bits, 1, task_range(bin, int64_t{1} << bits, extent).size()};
  }

  /// Calls visit(page, later) for the pages of a bin that some workers filled, in order. `later` is
  /// the start of a page that will be visited soon, for `visit` to prefetch.
  template <class Visit>
  STREW_INLINE void for_each_page(int64_t bin, Range of_workers, const Visit& visit) const {
    Cursor next{*this, bin, of_workers};
    Cursor later = next;
    for (int i = 0; i < threshold::prefetch_pages; ++i) later.take();
    for (BinPage page = next.take(); page.start != nullptr; page = next.take()) {
      const BinPage soon = later.take();
      if (page.count > 0) visit(page, soon.start != nullptr ? soon.start : page.start);
    }
  }

 private:
  struct Cursor {
    const Bins& bins;
    int64_t bin;
    Range workers;
    int64_t taken = 0;  ///< of the current worker's full pages

    STREW_INLINE BinPage take() {
      if (workers.size() == 0) return {};
      const WorkerPages& of = bins.pages[workers.first];
      if (const int64_t at = of.bounds[bin] + taken++; at < of.bounds[bin + 1])
        return {of.full + of.order[at] * bins.page_bytes(), BinPage::capacity};
      ++workers.first;
      taken = 0;
      return {of.open + bin * bins.open_stride(), of.fills[bin]};
    }
  };
};

/// Bins the contributions of one slice, and checks its indices on the way. `list` maps a position to
/// its row of the source.
Bins fill_bins(Runtime& runtime, const ScatterProblem& problem, const StridedLoop& list,
               const Offsets& slice, const Sample& sample, const Choice& choice);

/// The rows of the hot keys, contiguous and in list order, with one group for each key.
struct HotValues {
  Groups groups;
  const void* values;
};
HotValues collect_hot_values(Runtime& runtime, const Bins& bins, const Sample& sample);

}  // namespace strew::detail
