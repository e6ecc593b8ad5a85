#include "ops/kernels/reduce/cpu/sink/row_sink.hpp"

#include "ops/kernels/problem/key_span.hpp"

namespace strew::detail {

SinkSetup::SinkSetup(const ScatterProblem& scatter, const Choice& choice, int64_t slice_count,
                     PeriodicRows rows_of_source)
    : problem(scatter),
      slices(slice_count),
      source_rows(rows_of_source),
      is_cached(choice.rows_are_cached),
      update(cell_functions(problem.dtype, problem.reduce)) {
  const int64_t width = problem.columns.extent;
  const bool needs_finishing = problem.needs_lengths() || update.cell_bytes != update.element_bytes;
  copies = needs_finishing || choice.copies_rows;
  const bool counts_in_words = needs_finishing || (choice.has_runs && choice.counts_in_words);
  counter_bytes = counts_in_words ? 4 : choice.has_runs ? 1 : 0;
  update.are_counted = update.has_counted_cells && copies && counts_in_words && slices * width == 1;
  converts = needs_finishing || update.are_counted;

  const int64_t copy_step = update.are_counted ? 2 : width;
  update.rows = {width, copies ? copy_step : problem.key_stride,
                 source_rows.are_evenly_spaced() ? problem.list.step.dense : 1};
  update.lookahead = choice.lookahead;
  set_row_loops(update, problem.dtype, problem.reduce);
  // Where long lists are likely, each row has its own bucket. Otherwise it pays one byte for one.
  bucket_bits = problem.list.extent >= problem.keys.extent * threshold::copied_mean_list ? 0 : 3;
  scratch_per_row = (copies ? slices * copy_step * update.cell_bytes : 0) +
                    (update.are_counted ? 0 : counter_bytes) +
                    (counter_bytes > 0 ? bytes_of<void*> >> bucket_bits : 0);
}

int64_t SinkSetup::long_list_bytes() const {
  return round_up(bytes_of<LongList> + slices * update.rows.width * update.open_runs_bytes,
                  cache_line);
}

StridedRows RowSink::table_rows(int64_t slice, int64_t key) const {
  const ScatterProblem& problem = setup_.problem;
  const int64_t offset = slices_[static_cast<std::size_t>(slice)].table + key * problem.key_stride;
  return {table_ + offset * setup_.update.element_bytes, problem.key_stride,
          problem.columns.step.table};
}

void RowSink::open(void* table, Range rows, std::byte* scratch) {
  static constexpr Offsets only_slice[1];
  open(table, only_slice, rows, scratch);
}

void RowSink::open(void* table, std::span<const Offsets> slices, Range rows, std::byte* scratch) {
  const ScatterProblem& problem = setup_.problem;
  const RowUpdate& update = setup_.update;
  table_ = static_cast<std::byte*>(table);
  slices_ = slices;
  rows_ = rows;
  // Returns where the entry of row 0 would be.
  const auto take = [&](int64_t bytes_per_row) {
    return std::exchange(scratch, scratch + round_up(rows.size() * bytes_per_row, cache_line)) -
           rows.first * bytes_per_row;
  };
  // Without lengths, nothing tells which rows had no contribution, so all keep their own value.
  const InitialValue own =
      problem.own == InitialValue::none && !setup_.converts ? InitialValue::self : problem.own;
  for (int64_t slice = 0; slice < std::ssize(slices); ++slice) {
    cells_[slice] = setup_.copies ? take(update.rows.table_step * update.cell_bytes)
                                  : static_cast<std::byte*>(table_rows(slice, 0).first);
    if (setup_.copies)
      update.start(update, cells_of(slice, rows.first), table_rows(slice, rows.first), rows.size(),
                   own);
  }
  if (setup_.counter_bytes == 0) return;
  const auto as_words = [](std::byte* first) { return reinterpret_cast<std::uint32_t*>(first); };
  counters_ =
      update.are_counted
          ? RunCounters{nullptr, as_words(cells_[0] + update.cell_bytes), update.cell_bytes / 2}
      : setup_.counter_bytes > 1 ? RunCounters{nullptr, as_words(take(setup_.counter_bytes))}
                                 : RunCounters{reinterpret_cast<std::uint8_t*>(take(1))};
  counters_.start(rows, problem.own_items());
  long_lists_.reset(rows, reinterpret_cast<LongList**>(scratch));
}

template <class Number>
STREW_INLINE void RowSink::choose_prefetches(SegmentOf<Number>& segment) const {
  const int64_t step_bytes = setup_.update.rows.table_step * setup_.update.cell_bytes;
  segment.has_far_rows =
      !setup_.is_cached && !rows_look_close(segment.keys, segment.count, step_bytes);
  if (segment.is_sparser_than(3)) {
    segment.reading = SourceReading::sparse;
  } else if (!setup_.source_rows.are_evenly_spaced()) {
    segment.reading = SourceReading::interleaved;
  }
}

template <class Number, class Loop>
STREW_INLINE void RowSink::apply(Loop loop, const void* source, SegmentOf<Number>& segment,
                                 NarrowKey least_key) {
  static constexpr RunCounters no_counters;
  while (segment.count > 0) {
    // The first slice finds where a run ends, and the others follow it that far.
    const int64_t count = segment.count;
    for (int64_t slice = 0; slice < std::ssize(slices_); ++slice) {
      segment.count =
          loop(setup_.update, cells_of(slice, least_key), source_row(source, slice, segment.first),
               segment, slice == 0 ? counters_ : no_counters);
    }
    const int64_t last = least_key + segment.keys[segment.count - 1];
    if (counters_.is_full(last)) end_run(last);
    if (segment.count == count) return;
    segment.skip(std::exchange(segment.count, count));
  }
}

void RowSink::add(const void* source, Segment segment) {
  choose_prefetches(segment);
  std::int32_t picked[segment_capacity];
  if (!setup_.source_rows.are_evenly_spaced()) {
    const std::int32_t* const offsets = setup_.source_rows.offsets_from(segment.first);
    for (int64_t i = 0; segment.picks != nullptr && i < segment.count; ++i)
      picked[i] = offsets[segment.picks[i]];
    segment.first = setup_.source_rows.origin_of(segment.first);
    segment.picks = segment.picks != nullptr ? picked : offsets;
  }
  apply(setup_.update.add, source, segment, 0);
}

void RowSink::add(const void* source, PackedSegment segment, NarrowKey least_key) {
  const RowUpdate& update = setup_.update;
  if (update.add_packed != nullptr && setup_.source_rows.are_evenly_spaced() &&
      (update.are_counted ? update.rows.source_step == 1
                          : !counters_.exist() && update.rows.are_adjacent())) {
    choose_prefetches(segment);
    return apply(update.add_packed, source, segment, least_key);
  }
  NarrowKey keys[segment_capacity];
  std::int32_t picks[segment_capacity];
  for (int64_t i = 0; i < segment.count; ++i) keys[i] = least_key + segment.keys[i];
  if (segment.picks != nullptr) std::copy_n(segment.picks, segment.count, picks);
  add(source, {segment.first, keys, segment.picks != nullptr ? picks : nullptr, segment.count,
               segment.more_keys, segment.bytes_ahead});
}

void RowSink::add(const void* source, int64_t key, Range positions) {
  const RowUpdate& update = setup_.update;
  std::byte* const cells = cells_of(0, key);
  constexpr int64_t runs = threshold::runs_side_by_side;
  while (positions.size() > 0) {
    const std::byte* const rows = source_row(source, 0, positions.first);
    const int64_t room = counters_.exist() ? run_length - counters_.items(key) : positions.size();
    if (counters_.exist() && room == run_length && update.rows.width == 1 &&
        positions.size() >= runs * run_length) {
      alignas(max_word_bytes) std::byte results[runs * 2 * max_word_bytes];
      update.fold_runs(update, results, rows);
      for (int64_t run = 0; run < runs; ++run) {
        copy_bytes(cells, results + run * update.cell_bytes, update.cell_bytes);
        end_run(key);
      }
      positions.first += runs * run_length;
      continue;
    }
    const int64_t count = min(room, positions.size());
    update.fold_rows(update, cells, rows, count);
    counters_.take(key, count);
    if (counters_.is_full(key)) end_run(key);
    positions.first += count;
  }
}

void RowSink::end_run(int64_t key) {
  counters_.start_next_run(key);
  LongList& list = long_lists_[key];
  list.length += run_length;
  for (int64_t slice = 0; slice < std::ssize(slices_); ++slice)
    setup_.update.carry(setup_.update, open_runs_of(list, slice), cells_of(slice, key),
                        list.length);
}

void RowSink::close() {
  const RowUpdate& update = setup_.update;
  const int64_t width = update.rows.width;
  for (int64_t slice = 0; slice < std::ssize(slices_); ++slice) {
    const StridedRows table = table_rows(slice, rows_.first);
    std::byte* const cells = cells_of(slice, rows_.first);
    if (setup_.converts) {
      update.finish_short(
          update, table, cells, counters_.words + rows_.first * counters_.word_step, rows_.size(),
          setup_.problem.clears_empty || setup_.problem.own == InitialValue::none ? 0U : 1U);
    } else if (setup_.copies) {
      copy_rows(table, {cells, width, 1}, rows_.size(), width, update.element_bytes);
    }
    for (LongList* list = long_lists_.first(); list != nullptr; list = list->next) {
      update.finish_long(update, table_rows(slice, list->key), open_runs_of(*list, slice),
                         cells_of(slice, list->key), list->length + counters_.items(list->key));
    }
  }
}

}  // namespace strew::detail
