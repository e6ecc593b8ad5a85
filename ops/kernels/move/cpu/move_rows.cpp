#include "ops/kernels/common/streaming_stores.hpp"
#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/move/cpu/packed_rows.hpp"
#include "ops/kernels/move/move.hpp"
#include "ops/kernels/problem/key_span.hpp"

namespace strew::detail {
namespace {

// Row copiers. Each has `copy`, and `prefetch` for a row that will be copied soon. `has_loop` says
// that `copy` contains a loop. The loop over rows is then not unrolled, because several copies of a
// short inner loop run at a third of the speed of one.

template <class W>
struct ScalarRow {
  static constexpr bool has_loop = false;

  STREW_INLINE void prefetch(const W* row) const { detail::prefetch(row); }
  STREW_INLINE void copy(W* to, const W* row) const { *to = *row; }
};

/// Copies a row of `Piece` to 2 * `Piece` bytes with two fixed-size moves, which may overlap.
template <class W, int Piece>
struct NarrowRow {
  static constexpr bool has_loop = false;
  int64_t bytes;

  STREW_INLINE void prefetch(const W* row) const {
    detail::prefetch(row);
    detail::prefetch(reinterpret_cast<const char*>(row) + bytes - 1);
  }
  STREW_INLINE void copy(W* to, const W* row) const {
    copy_bytes(to, row, Piece);
    copy_bytes(reinterpret_cast<char*>(to) + bytes - Piece,
               reinterpret_cast<const char*>(row) + bytes - Piece, Piece);
  }
};

/// Copies a contiguous row of any length, with non-temporal stores if `Streams`.
template <class W, bool Streams>
struct WideRow {
  static constexpr bool has_loop = true;
  int64_t bytes;

  STREW_INLINE void prefetch(const W* row) const {
    prefetch_bytes(row, min(bytes, threshold::prefetch_row_bytes));
  }
  STREW_INLINE void copy(W* to, const W* row) const {
    if constexpr (Streams) {
      stream_bytes(to, row, bytes);
    } else {
      copy_bytes(to, row, bytes);
    }
  }
};

template <class W>
struct StridedRow {
  static constexpr bool has_loop = true;
  Dim columns;

  STREW_INLINE void prefetch(const W* row) const {
    const int64_t step = columns.step.table;
    const int64_t step_bytes = (step < 0 ? -step : step) * bytes_of<W>;
    if (step_bytes <= cache_line) {
      const int64_t span = (columns.extent - 1) * step_bytes + bytes_of<W>;
      if (span <= threshold::prefetch_row_bytes) {
        prefetch_bytes(step < 0 ? row + (columns.extent - 1) * step : row, span);
        return;
      }
    }
    detail::prefetch(row);
  }
  STREW_INLINE void copy(W* to, const W* row) const {
    const int64_t width = columns.extent;
    const int64_t from_step = columns.step.table;
    const int64_t to_step = columns.step.dense;
    for (int64_t c = 0; c < width; ++c) to[c * to_step] = row[c * from_step];
  }
};

template <class W, class Row, class Key>
struct MoveRows {
  GatherProblem problem;
  Dim joint;  // slices that share their indices, and take each block of them in turn
  Row row;
  FillPattern fill;
  int64_t grain;
  int64_t lookahead;
  int64_t staged_rows;  // rows to buffer before each non-temporal write; 0 to write directly
  PackedCopy packed;  // takes the place of `row` and of that buffer, unless it is null or an index
                      // is skipped

  STREW_FUNCTION void operator()(int64_t task) const {
    const int64_t count = problem.list.extent;
    for_each_line(task_range(task, grain, problem.slices.size() * count), count,
                  [&](int64_t slice, Range part) { move(slice, part); });
    finish_streaming();
  }

  STREW_INLINE void move(int64_t number, Range part) const {
    constexpr int64_t block = threshold::key_block;
    constexpr int64_t max_shift = cache_line / bytes_of<float>;
    Key buffer[block + max_shift + threshold::prefetch_rows];
    // Joint slices take turns after each block, and a non-temporal store is very slow if its cache
    // line stays half written. So each slice's blocks are shifted to start on a line.
    const int64_t overhang = staged_rows > 0 && joint.extent > 1 ? max_shift : 0;
    const Offsets first_slice = problem.slices.locate(number);
    const Offsets step = problem.list.step;
    const KeyList list = problem.keys_of(first_slice);
    const ReadAhead next_table = table_of_next_slice(number);

    for (int64_t first = part.first; first < part.last; first += block) {
      const int64_t count = min(block, part.last - first);
      // Also read the first keys of the next block, so that prefetching continues across blocks.
      const int64_t known = min(block + overhang + lookahead, part.last - first);
      const KeyBlockOf<Key> keys = list.read<true>({first, first + known}, buffer);
      const bool prefetches =
          lookahead > 0 && (Row::has_loop || step.table != 0 ||
                            !rows_look_close(keys.keys, count, problem.key_stride * bytes_of<W>));
      const bool stages = staged_rows > 0 && (packed == nullptr || keys.has_skipped);
      const int64_t rows = stages ? staged_rows : block + overhang;
      for (int64_t slice = 0; slice < joint.extent; ++slice) {
        const Offsets start = first_slice + joint.step * slice + step * first;
        W* const result = static_cast<W*>(problem.dense) + start.dense;
        const W* const first_result = result - (first - part.first) * step.dense;
        const int64_t shift = overhang > 0 ? min(rows_before_line(first_result), overhang) : 0;
        const int64_t begin = first == part.first ? 0 : shift;
        const int64_t end = min(block + shift, part.last - first);
        StagedLines<threshold::staging_bytes> staged(result + begin * step.dense);
        for (int64_t i = begin; i < end; i += rows) {
          const int64_t at = first + i;
          const Offsets place = start + step * i;
          W* const to = static_cast<W*>(problem.dense) + place.dense;
          const Batch batch{stages ? static_cast<W*>(staged.next()) : to,
                            static_cast<const W*>(problem.table) + place.table, keys.keys + i,
                            min(rows, end - i), prefetches ? known - i - lookahead : 0};
          if (unlikely(keys.has_skipped)) {
            copy_or_fill(batch.to, batch.table, batch.keys, batch.rows);
          } else {
            copy(batch, list.read_ahead_from(at + block), next_table.from(at));
          }
          if (stages) staged.add(batch.rows * step.dense * bytes_of<W>);
        }
        staged.finish();
      }
    }
  }

  [[nodiscard]] STREW_INLINE int64_t rows_before_line(const W* result) const {
    return bytes_to_next_line(result) / (problem.columns.extent * bytes_of<W>);
  }

  /// What to prefetch while this slice is copied: the next slice's whole table, sequentially, if it
  /// is small and most of it will be read. Otherwise one fixed address, which costs little.
  [[nodiscard]] STREW_INLINE ReadAhead table_of_next_slice(int64_t number) const {
    const auto* const table = static_cast<const W*>(problem.table);
    const int64_t bytes_per_index =
        divide_up(problem.keys.extent * bytes_of<W>, problem.list.extent);
    const bool is_worthwhile = lookahead == 0 && problem.key_stride == 1 &&
                               bytes_per_index <= bytes_of<int64_t> &&
                               number + 1 < problem.slices.size();
    if (!is_worthwhile) return ReadAhead::of(table, 0, 0);
    return ReadAhead::of(table + problem.slices.locate(number + 1).table, bytes_per_index, 0);
  }

  struct Batch {
    W* to;
    const W* table;
    const Key* keys;
    int64_t rows;
    int64_t prefetching;  // how many rows have a known key `lookahead` after them
  };

  STREW_INLINE void copy(const Batch batch, ReadAhead one, ReadAhead other) const {
    const Offsets step = problem.list.step;
    if constexpr (!Row::has_loop && std::is_same_v<Key, NarrowKey>) {
      if (packed != nullptr) {
        return packed({batch.to, batch.table, problem.key_stride * bytes_of<W>, batch.keys,
                       batch.rows, batch.prefetching >= batch.rows ? lookahead : 0, one, other});
      }
    }
    const int64_t stride = problem.key_stride;
    // Copy members to locals: a store of bytes may alias them, which would force reloads.
    const Row copier = row;
    const int64_t ahead = lookahead;
    const auto source = [&](int64_t i) STREW_LAMBDA {
      return batch.table + i * step.table + batch.keys[i] * stride;
    };
    const auto prefetch_and_copy = [&](int64_t i) STREW_LAMBDA {
      if (i < batch.prefetching) copier.prefetch(source(i + ahead));
      copier.copy(batch.to + i * step.dense, source(i));
    };
    if constexpr (Row::has_loop) {
      for (int64_t i = 0; i < batch.rows; ++i) {
        one.fetch(i);
        prefetch_and_copy(i);
      }
    } else if (batch.prefetching > 0) {
      for_each_reading_ahead(batch.rows, one, one, prefetch_and_copy);
    } else {
      for_each_reading_ahead(batch.rows, one, other, [&](int64_t i) STREW_LAMBDA {
        copier.copy(batch.to + i * step.dense, source(i));
      });
    }
  }

  STREW_FUNCTION void copy_or_fill(W* to, const W* table, const Key* keys, int64_t rows) const {
    const Offsets step = problem.list.step;
    for (int64_t i = 0; i < rows; ++i, to += step.dense) {
      if (keys[i] >= 0) {
        row.copy(to, table + i * step.table + keys[i] * problem.key_stride);
        continue;
      }
      for (int64_t c = 0; c < problem.columns.extent; ++c) {
        to[c * problem.columns.step.dense] = fill.as<W>();
      }
    }
  }
};

/// Removes and returns a short dimension along which the index is constant, such as that of the
/// components of a LayoutLeft array.
Dim remove_joint_slices(StridedLoop& slices) {
  for (int dim = slices.rank - 1; dim >= 0; --dim) {
    if (slices.dims[dim].step.index == 0 && slices.dims[dim].extent <= threshold::joint_slices)
      return slices.remove(dim);
  }
  return {};
}

struct MoveDispatcher {
  const Runtime& runtime;
  const GatherProblem& problem;
  const FillPattern& fill;
  const Choice& choice;
  int64_t row_bytes = problem.columns.extent * size_of(problem.dtype);

  template <class W>
  void operator()(W /*tag*/) const {
    if (problem.keys.extent > INT32_MAX) {
      if (choice.strategy == Strategy::scalar)
        return run<W, int64_t>("strew::move_scalar", ScalarRow<W>{});
      return run<W, int64_t>("strew::move_strided", StridedRow<W>{problem.columns});
    }
    if (choice.strategy == Strategy::scalar) return run<W>("strew::move_scalar", ScalarRow<W>{});
    if (choice.strategy == Strategy::narrow) return narrow<W, sizeof(W)>();
    if (choice.strategy == Strategy::strided) {
      return run<W>("strew::move_strided", StridedRow<W>{problem.columns});
    }
    const bool whole_lines = choice.word_bytes == max_word_bytes && row_bytes % cache_line == 0 &&
                             bytes_to_next_line(problem.dense) == 0;
    if (choice.bypass_cache && (whole_lines || row_bytes > threshold::staging_bytes)) {
      return run<W>("strew::move_wide", WideRow<W, true>{row_bytes}, false);
    }
    run<W>("strew::move_wide", WideRow<W, false>{row_bytes});
  }

  template <class W, int Piece>
  void narrow() const {
    if constexpr (2 * int64_t{Piece} < threshold::narrow_row_bytes) {
      if (row_bytes > 2 * int64_t{Piece}) return narrow<W, 2 * Piece>();
    }
    run<W>("strew::move_narrow", NarrowRow<W, Piece>{row_bytes});
  }

  template <class W, class Key = NarrowKey, class Row>
  void run(const char* label, const Row& row, bool may_stage = true) const {
    const Offsets step = problem.list.step;
    const bool is_packed = !Row::has_loop && std::is_same_v<Key, NarrowKey> && step.table == 0 &&
                           step.dense == problem.columns.extent;
    const PackedCopy packed = is_packed ? packed_copy(row_bytes, choice.bypass_cache) : nullptr;
    const int64_t staged =
        choice.bypass_cache && may_stage ? threshold::staging_bytes / row_bytes : 0;
    GatherProblem rest = problem;
    const Dim joint = remove_joint_slices(rest.slices);
    const int64_t grain = divide_up(choice.grain, joint.extent);
    launch(runtime, label, divide_up(rest.slices.size() * rest.list.extent, grain),
           MoveRows<W, Row, Key>{rest, joint, row, fill, grain, choice.lookahead, staged, packed});
  }
};

}  // namespace

void move_rows(const Runtime& runtime, const GatherProblem& problem, const FillPattern& fill,
               const Choice& choice) {
  with_word(size_of(problem.dtype), MoveDispatcher{runtime, problem, fill, choice});
}

}  // namespace strew::detail
