#include "ops/kernels/reduce/cpu/binned/bins.hpp"

#include <algorithm>
#include <numeric>

#include "ops/kernels/common/constant_width.hpp"
#include "ops/kernels/common/simd_filter.hpp"
#include "ops/kernels/common/streaming_stores.hpp"
#include "ops/kernels/common/word.hpp"
#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/problem/periodic_rows.hpp"

namespace strew::detail {
namespace {

static_assert(threshold::key_block <= Bins::cursor_mask &&
                  (threshold::max_bins + threshold::max_hot_keys + 1) *
                          (threshold::min_bin_page + 8) <=
                      int64_t{1} << (32 - Bins::cursor_bits),
              "a cursor has 32 bits");

/// A value whose high bits are the bin: the key itself or, for a hot key or a skipped index, a
/// number past the table's end.
using Tag = NarrowKey;

/// Fills one worker's pages.
struct PageWriter {
  const Bins& bins;
  WorkerPages pages;
  std::uint16_t* bin_of_page;
  bool bypass_cache;
  int64_t dominant_bin;
  int64_t full_count = 0;

  void open_page(int64_t bin) const {
    pages.cursors[bin] = static_cast<std::uint32_t>(
        (bin * bins.open_stride() << Bins::cursor_bits) + Bins::cursor_mask + 1 - bins.capacity);
  }

  /// Calls copy(i, place) to store the row of each contribution i, which has `Bytes` bytes unless
  /// that is 0. Before that, fetch(i, j) may prefetch the source; j is i modulo 8, as a constant.
  template <int Bytes, class Fetch, class Copy>
  STREW_INLINE void append(const Tag* tags, int64_t count, ReadAhead more_keys, const Fetch& fetch,
                           const Copy& copy) {
    const WorkerPages own = pages;
    const int bits = bins.bits;
    const int64_t row_bytes = Bytes > 0 ? Bytes : bins.row_bytes;
    const auto place = [&](int64_t i) STREW_LAMBDA {
      const auto tag = static_cast<std::uint32_t>(tags[i]);
      const int64_t bin = tag >> bits;
      const std::uint32_t cursor = own.cursors[bin];
      const int64_t entry = cursor >> Bins::cursor_bits;
      const std::uint32_t next = cursor + Bins::cursor_mask + 2;
      own.cursors[bin] = next;
      own.open_keys[entry] = static_cast<std::uint16_t>(tag);
      copy(i, own.open_rows + entry * row_bytes);
      if (unlikely((next & Bins::cursor_mask) == 0)) close_page(bin);
    };
    constexpr int64_t group = 8;
    int64_t i = 0;
    for (; Bytes > 0 && i + group <= count; i += group) {
      more_keys.fetch(i);
      STREW_UNROLL
      for (int64_t j = 0; j < group; ++j) {
        fetch(i + j, j);
        place(i + j);
      }
    }
    for (; i < count; ++i) place(i);
  }

  /// The same for scalars that all go to one bin. Its cursor stays in a register.
  template <class W>
  STREW_INLINE void append_to(int64_t bin, const W* values, const std::int32_t* picks,
                              int64_t count) {
    for (int64_t done = 0; done < count;) {
      const std::uint32_t cursor = pages.cursors[bin];
      const int64_t room = Bins::cursor_mask + 1 - (cursor & Bins::cursor_mask);
      const int64_t taken = min(room, count - done);
      W* const to = reinterpret_cast<W*>(pages.open_rows) + (cursor >> Bins::cursor_bits);
      STREW_UNROLL
      for (int64_t i = 0; i < taken; ++i) to[i] = values[picks[done + i]];
      done += taken;
      pages.cursors[bin] = cursor + static_cast<std::uint32_t>(taken) * (Bins::cursor_mask + 2);
      if (taken == room) close_page(bin);
    }
  }

  STREW_NO_INLINE void close_page(int64_t bin) {
    const auto write = [&](std::byte* to, const void* from, int64_t bytes) {
      bypass_cache ? stream_bytes(to, from, bytes) : copy_bytes(to, from, bytes);
    };
    std::byte* const page = pages.full + full_count * bins.page_bytes();
    const int64_t entry = bin * bins.open_stride();
    write(page, pages.open_keys + entry, bins.key_bytes());
    write(page + bins.key_bytes(), pages.open_rows + entry * bins.row_bytes,
          bins.capacity * bins.row_bytes);
    bin_of_page[full_count++] = static_cast<std::uint16_t>(bin);
    open_page(bin);
  }

  /// A counting sort of the full pages.
  void sort_pages() const {
    const int64_t bounds = bins.total() + 2;
    std::fill_n(pages.bounds, bounds, 0);
    for (int64_t page = 0; page < full_count; ++page) ++pages.bounds[bin_of_page[page] + 2];
    std::partial_sum(pages.bounds, pages.bounds + bounds, pages.bounds);
    for (int64_t page = 0; page < full_count; ++page)
      pages.order[pages.bounds[bin_of_page[page] + 1]++] = static_cast<std::uint32_t>(page);
  }
};

/// The rows of one block of the source. Row i starts `offsets[i]` elements after `first` or,
/// without offsets, i * `step`.
struct SourceBlock {
  const std::byte* first;
  const std::int32_t* offsets;
  int64_t step;
  Dim columns;
  ReadAhead more_keys;
};

using AppendBlock = void (*)(PageWriter& writer, const Tag* tags, int64_t count,
                             SourceBlock source);

constexpr auto fetch_nothing = [](int64_t /*i*/, int64_t /*j*/) {};

template <int Bytes>
void append_packed(PageWriter& writer, const Tag* tags, int64_t count, SourceBlock source) {
  const ReadAhead more_rows = ReadAhead::of(source.first, Bytes, threshold::read_ahead);
  writer.append<Bytes>(
      tags, count, source.more_keys,
      [=](int64_t i, int64_t j) STREW_LAMBDA {
        if (j % max(cache_line / Bytes, 1) == 0) more_rows.fetch(i);
      },
      [=](int64_t i, std::byte* place)
          STREW_LAMBDA { copy_bytes(place, source.first + i * Bytes, Bytes); });
}

/// For a source that is contiguous along its first dimension, as in LayoutLeft.
template <class W, int Columns, bool HasOffsets>
void append_columns(PageWriter& writer, const Tag* tags, int64_t count, SourceBlock source) {
  const int64_t step = source.columns.step.dense;
  const auto element = [=](int64_t i, int c) STREW_LAMBDA {
    return reinterpret_cast<const W*>(source.first) + (HasOffsets ? source.offsets[i] : i) +
           c * step;
  };
  writer.append<Columns * sizeof(W)>(
      tags, count, source.more_keys,
      [=](int64_t i, int64_t j) STREW_LAMBDA {
        for (int c = 0; c < Columns && (HasOffsets || j == 0); ++c)
          ReadAhead::of(element(i, c), 1, threshold::stream_ahead_bytes).fetch(0);
      },
      [=](int64_t i, std::byte* place) STREW_LAMBDA {
        for (int c = 0; c < Columns; ++c) reinterpret_cast<W*>(place)[c] = *element(i, c);
      });
}

template <class W>
void append_strided(PageWriter& writer, const Tag* tags, int64_t count, SourceBlock source) {
  writer.append<0>(
      tags, count, source.more_keys, fetch_nothing, [=](int64_t i, std::byte* place) STREW_LAMBDA {
        const W* const row = reinterpret_cast<const W*>(source.first) +
                             (source.offsets != nullptr ? source.offsets[i] : i * source.step);
        int64_t c = 0;
        do {
          reinterpret_cast<W*>(place)[c] = row[c * source.columns.step.dense];
        } while (++c < source.columns.extent);
      });
}

/// For adjacent scalars, many of which have the dominant key. Those would form a store-to-load
/// dependency chain on one cursor, so they are filtered out first.
template <class W>
void append_split(PageWriter& writer, const Tag* tags, int64_t count, SourceBlock source) {
  const auto* const values = reinterpret_cast<const W*>(source.first);
  const int64_t tag = writer.dominant_bin << writer.bins.bits;
  Tag kept[threshold::key_block + filter_padding];
  std::int32_t picks[threshold::key_block + filter_padding];
  const int64_t dominant =
      filter_in_range(tags, count, {tag, tag + 1}, 0, source.more_keys, kept, picks).kept;
  writer.append_to(writer.dominant_bin, values, picks, dominant);
  // This range wraps around, and holds all other tags.
  const Range others{tag + 1, tag + 1 + UINT32_MAX};
  filter_in_range(tags, count, others, 0, ReadAhead::of(values, sizeof(W), threshold::read_ahead),
                  kept, picks);
  writer.append<sizeof(W)>(kept, count - dominant, source.more_keys, fetch_nothing,
                           [&](int64_t i, std::byte* place)
                               STREW_LAMBDA { copy_bytes(place, values + picks[i], sizeof(W)); });
}

AppendBlock append_block_for(const ScatterProblem& problem, const StridedLoop& list,
                             bool has_dominant_key) {
  const int64_t width = problem.columns.extent;
  const int64_t bytes = width * size_of(problem.dtype);
  const bool is_packed = list.rank <= 1 && problem.list.step.dense == width &&
                         (width == 1 || problem.columns.step.dense == 1);
  const bool has_columns = !is_packed && list.dims[0].step.dense == 1;
  AppendBlock append = nullptr;
  with_word(size_of(problem.dtype), [&](auto word) {
    using W = decltype(word);
    append = !is_packed || width > 1 ? append_strided<W>
             : has_dominant_key      ? append_split<W>
                                     : append_packed<sizeof word>;
    if constexpr (sizeof word == 4 || sizeof word == 8) {
      with_constant_width<threshold::narrow_sum_width>(has_columns ? width : 0, [&](auto columns) {
        constexpr int constant = decltype(columns)::value;
        if constexpr (constant != dynamic_width)
          append = list.rank > 1 ? append_columns<W, constant, true>
                                 : append_columns<W, constant, false>;
      });
    }
  });
  with_constant_width<threshold::narrow_row_bytes / 4>(
      is_packed && width > 1 && bytes % 4 == 0 ? bytes / 4 : 0, [&](auto words) {
        if constexpr (decltype(words)::value != dynamic_width)
          append = append_packed<4 * decltype(words)::value>;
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
    PageWriter writer{bins, bins.pages[worker], bins_of_pages + worker * (chunk / bins.capacity),
                      bypass_cache, bins.ranges + sample.dominant};
    for (int64_t bin = 0; bin < bins.total(); ++bin) writer.open_page(bin);
    const KeyList keys = problem.keys_of(slice);
    const bool is_even = source_rows.are_evenly_spaced();
    const int64_t step = problem.list.step.dense;
    keys.for_each_block<NarrowKey>(
        task_range(worker, chunk, keys.count), [&](Range part, const auto& block) {
          Tag buffer[threshold::key_block];
          const Tag* const tags = tags_of(block, part.size(), buffer);
          const int64_t origin =
              slice.dense + (is_even ? part.first * step : source_rows.origin_of(part.first));
          append(writer, tags, part.size(),
                 {static_cast<const std::byte*>(problem.dense) + origin * size_of(problem.dtype),
                  is_even ? nullptr : source_rows.offsets_from(part.first), step, problem.columns,
                  keys.read_ahead_from(part.first + threshold::key_block)});
          return true;
        });
    finish_streaming();
    writer.sort_pages();
  }

  STREW_INLINE const Tag* tags_of(KeyBlockOf<NarrowKey> block, int64_t count, Tag* buffer) const {
    const Tag* tags = block.keys;
    const auto redirect = [&](int64_t bin, const auto& belongs) STREW_LAMBDA {
      const auto redirected = static_cast<Tag>(bin << bins.bits);
      const Tag* const from = std::exchange(tags, buffer);
      STREW_SIMD
      for (int64_t i = 0; i < count; ++i) buffer[i] = belongs(from[i]) ? redirected : from[i];
    };
    for (int64_t hot = 0; hot < bins.hot_count; ++hot) {
      const auto hot_key = static_cast<Tag>(sample.hot_keys[hot]);
      redirect(bins.ranges + hot, [=](Tag key) STREW_LAMBDA { return key == hot_key; });
    }
    if (block.has_skipped) redirect(bins.total() - 1, [](Tag key) STREW_LAMBDA { return key < 0; });
    return tags;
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
                       [&](BinPage page, BinPage /*later*/) {
                         to = std::copy_n(page.rows, page.count * bins.row_bytes, to);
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
                  .ranges = divide_up(extent, size),
                  .bits = choice.bin_bits,

                  .hot_count = sample.hot_count,
                  .row_bytes = problem.columns.extent * size_of(problem.dtype),
                  .capacity = choice.bin_page,
                  .workers = workers,
                  .pages = workspace.take<WorkerPages>(workers)};
  const int64_t chunk = round_up(divide_up(problem.list.extent, workers), bins.capacity);
  const int64_t pages = chunk / bins.capacity;
  const int64_t entries = round_up(bins.total() * bins.open_stride(), cache_line);
  const int64_t key_bytes = entries * bytes_of<std::uint16_t>;
  const int64_t open_bytes = key_bytes + entries * bins.row_bytes;
  const int64_t bytes = private_stride<std::byte>(open_bytes + pages * bins.page_bytes());
  const int64_t numbers = private_stride<std::uint32_t>(2 * bins.total() + 2 + pages);
  auto* const all_bytes = workspace.take<std::byte>(workers * bytes);
  auto* const all_numbers = workspace.take<std::uint32_t>(workers * numbers);
  for (int64_t worker = 0; worker < workers; ++worker) {
    std::byte* const open = all_bytes + worker * bytes;
    std::uint32_t* const cursors = all_numbers + worker * numbers;
    bins.pages[worker] = {open + open_bytes,      reinterpret_cast<std::uint16_t*>(open),
                          open + key_bytes,       cursors,
                          cursors + bins.total(), cursors + bins.total() + pages};
  }
  launch(runtime, "strew::bin", workers,
         FillBins{problem,
                  slice,
                  bins,
                  sample,
                  {workspace, list},
                  append_block_for(problem, list, sample.dominant >= 0),
                  chunk,
                  workspace.take<std::uint16_t>(workers * pages),
                  choice.bypass_cache});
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
      groups.members += (pages.bounds[bin + 1] - pages.bounds[bin]) * bins.capacity +
                        bins.open_count(worker, bin);
    }
  }
  groups.begin.set(groups.count, groups.members);
  auto* const values = workspace.take<std::byte>(groups.members * bins.row_bytes);
  launch(runtime, "strew::collect_hot", groups.count * bins.workers,
         CopyHotPieces{bins, starts, values});
  return {groups, values};
}

}  // namespace strew::detail
