#include "ops/kernels/reduce/cpu/binned/bins.hpp"

#include <algorithm>
#include <numeric>

#include "ops/kernels/common/constant_width.hpp"
#include "ops/kernels/common/streaming_stores.hpp"
#include "ops/kernels/common/word.hpp"
#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/problem/periodic_rows.hpp"

namespace strew::detail {
namespace {

/// A contribution's bin in the high half, and its key within the bin in the low half.
using Tag = std::uint32_t;
constexpr int tag_shift = 16;
static_assert(threshold::max_bins + threshold::max_hot_keys < 1 << tag_shift);

/// Fills one worker's pages.
struct PageWriter {
  WorkerPages pages;
  std::uint16_t* bin_of_page;
  int64_t page_bytes;
  int64_t open_stride;
  bool bypass_cache;
  int64_t full_count = 0;

  /// Calls copy(i, place) to store the row of each contribution i.
  template <class Copy>
  STREW_INLINE void append(const Tag* tags, int64_t count, int64_t row_bytes, ReadAhead more_keys,
                           ReadAhead more_rows, const Copy& copy) {
    std::byte* const open = pages.open;
    std::uint32_t* const fills = pages.fills;
    const int64_t stride = open_stride;
    for_each_reading_ahead(count, more_keys, more_rows, [&](int64_t i) STREW_LAMBDA {
      const Tag tag = tags[i];
      const int64_t bin = tag >> tag_shift;
      const int64_t entry = fills[bin];
      std::byte* const page = open + bin * stride;
      reinterpret_cast<std::uint16_t*>(page)[entry] = static_cast<std::uint16_t>(tag);
      copy(i, page + BinPage::key_bytes + entry * row_bytes);
      fills[bin] = static_cast<std::uint32_t>(entry + 1);
      if (unlikely(entry + 1 == BinPage::capacity)) close_page(bin);
    });
  }

  STREW_NO_INLINE void close_page(int64_t bin) {
    std::byte* const to = pages.full + full_count * page_bytes;
    const std::byte* const page = pages.open + bin * open_stride;
    if (bypass_cache) {
      stream_bytes(to, page, page_bytes);
    } else {
      copy_bytes(to, page, page_bytes);
    }
    bin_of_page[full_count++] = static_cast<std::uint16_t>(bin);
    pages.fills[bin] = 0;
  }

  /// A counting sort of the full pages.
  void sort_pages(int64_t bins) const {
    std::fill_n(pages.bounds, bins + 2, 0);
    for (int64_t page = 0; page < full_count; ++page) ++pages.bounds[bin_of_page[page] + 2];
    std::partial_sum(pages.bounds, pages.bounds + bins + 2, pages.bounds);
    for (int64_t page = 0; page < full_count; ++page)
      pages.order[pages.bounds[bin_of_page[page] + 1]++] = static_cast<std::uint32_t>(page);
  }
};

/// The rows of one block of the source. Row i starts `offsets[i]` elements after `first` or, without
/// offsets, i * `step`.
struct SourceBlock {
  const std::byte* first;
  const std::int32_t* offsets;
  int64_t step;
  Dim columns;
  ReadAhead more_keys;
};

using AppendBlock = void (*)(PageWriter& writer, const Tag* tags, int64_t count, SourceBlock source);

template <int Bytes>
void append_packed(PageWriter& writer, const Tag* tags, int64_t count, SourceBlock source) {
  writer.append(tags, count, Bytes, source.more_keys,
                ReadAhead::of(source.first, Bytes, threshold::read_ahead),
                [=](int64_t i, std::byte* place) STREW_LAMBDA { copy_bytes(place, source.first + i * Bytes, Bytes); });
}

template <class W>
void append_strided(PageWriter& writer, const Tag* tags, int64_t count, SourceBlock source) {
  writer.append(tags, count, source.columns.extent * bytes_of<W>, source.more_keys, source.more_keys,
                [=](int64_t i, std::byte* place) STREW_LAMBDA {
                  const W* const row = reinterpret_cast<const W*>(source.first) +
                                       (source.offsets != nullptr ? source.offsets[i] : i * source.step);
                  int64_t c = 0;
                  do {
                    reinterpret_cast<W*>(place)[c] = row[c * source.columns.step.dense];
                  } while (++c < source.columns.extent);
                });
}

AppendBlock append_block_for(const ScatterProblem& problem, const StridedLoop& list) {
  const int64_t width = problem.columns.extent;
  const int64_t bytes = width * size_of(problem.dtype);
  const bool is_packed = list.rank <= 1 && problem.list.step.dense == width && (width == 1 || problem.columns.step.dense == 1);
  AppendBlock append = nullptr;
  with_word(size_of(problem.dtype), [&](auto word) {
    append = is_packed && width == 1 ? append_packed<sizeof word> : append_strided<decltype(word)>;
  });
  with_constant_width<threshold::binned_row_bytes / 4>(is_packed && bytes % 4 == 0 ? bytes / 4 : 0, [&](auto words) {
    if constexpr (decltype(words)::value != dynamic_width) append = append_packed<4 * decltype(words)::value>;
  });
  return append;
}

struct FillBins {
  const ScatterProblem& problem;
  Offsets slice;
  const Bins& bins;
  const Sample& sample;
  PeriodicRows source_rows;
  AppendBlock append;
  int64_t chunk;
  std::uint16_t* bins_of_pages;  ///< [worker][page]
  bool bypass_cache;

  void operator()(int64_t worker) const {
    PageWriter writer{bins.pages[worker], bins_of_pages + worker * (chunk / BinPage::capacity),
                      bins.page_bytes(), bins.open_stride(), bypass_cache};
    std::fill_n(writer.pages.fills, bins.total(), 0);
    const KeyList keys = problem.keys_of(slice);
    const bool is_even = source_rows.are_evenly_spaced();
    const int64_t step = problem.list.step.dense;
    keys.for_each_block<NarrowKey>(task_range(worker, chunk, keys.count), [&](Range part, const auto& block) {
      Tag tags[threshold::key_block];
      tag(block, part.size(), tags);
      const int64_t origin = slice.dense + (is_even ? part.first * step : source_rows.origin_of(part.first));
      append(writer, tags, part.size(),
             {static_cast<const std::byte*>(problem.dense) + origin * size_of(problem.dtype),
              is_even ? nullptr : source_rows.offsets_from(part.first), step, problem.columns,
              keys.read_ahead_from(part.first + threshold::key_block)});
      return true;
    });
    finish_streaming();
    writer.sort_pages(bins.total());
  }

  STREW_INLINE void tag(KeyBlockOf<NarrowKey> block, int64_t count, Tag* tags) const {
    const int bits = bins.bits;
    const int high_to = bins.are_interleaved ? 0 : tag_shift;
    for (int64_t i = 0; i < count; ++i) {
      const auto key = static_cast<Tag>(block.keys[i]);
      tags[i] = (key >> bits) << high_to | (key & ((1U << bits) - 1)) << (tag_shift - high_to);
    }
    const auto redirect = [&](int64_t bin, const auto& belongs) STREW_LAMBDA {
      const auto redirected = static_cast<Tag>(bin << tag_shift);
      STREW_SIMD
      for (int64_t i = 0; i < count; ++i) tags[i] = belongs(block.keys[i]) ? redirected : tags[i];
    };
    for (int64_t hot = 0; hot < bins.hot_count; ++hot) {
      const auto hot_key = static_cast<NarrowKey>(sample.hot_keys[hot]);
      redirect(bins.ranges + hot, [=](NarrowKey key) STREW_LAMBDA { return key == hot_key; });
    }
    if (block.has_skipped) redirect(bins.total() - 1, [](NarrowKey key) STREW_LAMBDA { return key < 0; });
  }
};

/// A piece is what one worker has of one hot key.
struct CopyHotPieces {
  const Bins& bins;
  const int64_t* starts;
  std::byte* values;

  void operator()(int64_t piece) const {
    const int64_t worker = piece % bins.workers;
    std::byte* to = values + starts[piece] * bins.row_bytes;
    bins.for_each_page(bins.ranges + piece / bins.workers, {worker, worker + 1},
                       [&](BinPage page, const std::byte* later) {
                         prefetch_bytes(later + BinPage::key_bytes, page.count * bins.row_bytes);
                         to = std::copy_n(page.rows(), page.count * bins.row_bytes, to);
                       });
  }
};

}  // namespace

Bins fill_bins(Runtime& runtime, const ScatterProblem& problem, const StridedLoop& list,
               const Offsets& slice, const Sample& sample, const Choice& choice) {
  Workspace& workspace = runtime.workspace;
  const int64_t extent = problem.keys.extent;
  const int64_t size = int64_t{1} << choice.bin_bits;
  const int64_t workers = choice.workers;
  const Bins bins{.extent = extent,
                  .ranges = choice.interleaves_bins ? size : divide_up(extent, size),
                  .bits = choice.bin_bits,
                  .are_interleaved = choice.interleaves_bins,
                  .hot_count = sample.hot_count,
                  .row_bytes = problem.columns.extent * size_of(problem.dtype),
                  .workers = workers,
                  .pages = workspace.take<WorkerPages>(workers)};
  const int64_t chunk = round_up(divide_up(problem.list.extent, workers), BinPage::capacity);
  const int64_t pages = chunk / BinPage::capacity;
  const int64_t open_bytes = bins.total() * bins.open_stride();
  const int64_t bytes = private_stride<std::byte>(open_bytes + pages * bins.page_bytes());
  const int64_t numbers = private_stride<std::uint32_t>(2 * bins.total() + 2 + pages);
  auto* const all_bytes = workspace.take<std::byte>(workers * bytes);
  auto* const all_numbers = workspace.take<std::uint32_t>(workers * numbers);
  for (int64_t worker = 0; worker < workers; ++worker) {
    std::byte* const open = all_bytes + worker * bytes;
    std::uint32_t* const fills = all_numbers + worker * numbers;
    bins.pages[worker] = {open + open_bytes, open, fills, fills + bins.total(), fills + bins.total() + pages};
  }
  launch(runtime, "strew::bin", workers,
         FillBins{problem, slice, bins, sample, {workspace, list}, append_block_for(problem, list), chunk,
                  workspace.take<std::uint16_t>(workers * pages), choice.bypass_cache});
  return bins;
}

HotValues collect_hot_values(Runtime& runtime, const Bins& bins, const Sample& sample) {
  Workspace& workspace = runtime.workspace;
  Groups groups{.count = bins.hot_count};
  groups.key = Positions::take(workspace, groups.count, true);
  groups.begin = Positions::take(workspace, groups.count + 1, true);
  auto* const starts = workspace.take<int64_t>(groups.count * bins.workers);
  for (int64_t hot = 0; hot < groups.count; ++hot) {
    groups.key.set(hot, sample.hot_keys[hot]);
    groups.begin.set(hot, groups.members);
    for (int64_t worker = 0; worker < bins.workers; ++worker) {
      const WorkerPages& pages = bins.pages[worker];
      const int64_t bin = bins.ranges + hot;
      starts[hot * bins.workers + worker] = groups.members;
      groups.members += (pages.bounds[bin + 1] - pages.bounds[bin]) * BinPage::capacity + pages.fills[bin];
    }
  }
  groups.begin.set(groups.count, groups.members);
  auto* const values = workspace.take<std::byte>(groups.members * bins.row_bytes);
  launch(runtime, "strew::collect_hot", groups.count * bins.workers, CopyHotPieces{bins, starts, values});
  return {groups, values};
}

}  // namespace strew::detail
