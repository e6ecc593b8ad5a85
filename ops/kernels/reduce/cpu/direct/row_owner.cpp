#include "ops/kernels/reduce/cpu/direct/row_owner.hpp"

#include <utility>

#include "ops/kernels/problem/key_span.hpp"

namespace strew::detail {

void copy_rows(StridedRows to, StridedRows from, int64_t count, int64_t width,
               int64_t element_bytes) {
  const auto is_packed = [&](StridedRows rows) {
    return rows.row_step == width && (width == 1 || rows.column_step == 1);
  };
  if (is_packed(to) && is_packed(from))
    return copy_bytes(to.first, from.first, count * width * element_bytes);
  with_word(element_bytes, [&](auto word) {
    using W = decltype(word);
    for (int64_t c = 0; c < width; ++c) {
      W* const out = static_cast<W*>(to.first) + c * to.column_step;
      const W* const in = static_cast<const W*>(from.first) + c * from.column_step;
      for (int64_t row = 0; row < count; ++row) out[row * to.row_step] = in[row * from.row_step];
    }
  });
}

void RowOwner::drop_own_values(Range keys, const std::uint32_t* lengths) const {
  const RowShape rows = setup_.update.rows;
  with_word(setup_.element_bytes, [&](auto word) {
    using W = decltype(word);
    const W identity = setup_.update.identity.as<W>();
    for (int64_t first = keys.first, last = first; first < keys.last; first = ++last) {
      while (last < keys.last && lengths[last] > 0) ++last;
      // Most rows of a mesh have contributions, and adjacent ones are filled as one.
      const int64_t joined = rows.table_step == rows.width ? last - first : 1;
      for (int64_t slice = 0; slice < slices_.count; ++slice) {
        for (int64_t key = first; key < last; key += joined) {
          std::fill_n(reinterpret_cast<W*>(slices_.table[slice]) + key * rows.table_step,
                      joined * rows.width, identity);
        }
      }
    }
  });
}

void RowOwner::divide(Range keys, const std::uint32_t* lengths, int64_t own_items) const {
  for (int64_t slice = 0; slice < slices_.count; ++slice)
    setup_.update.divide(setup_.update, slices_.table[slice], keys, lengths, own_items);
}

template <class Number>
STREW_INLINE void RowOwner::choose_prefetches(SegmentOf<Number>& segment) const {
  const int64_t step_bytes = setup_.update.rows.table_step * setup_.element_bytes;
  segment.has_far_rows =
      !setup_.is_cached && !rows_look_close(segment.keys, segment.count, step_bytes);
  if (segment.is_sparser_than(3)) {
    segment.reading = SourceReading::sparse;
  } else if (!setup_.source_rows.are_evenly_spaced()) {
    segment.reading = SourceReading::interleaved;
  }
}

bool RowOwner::try_to_add(PackedSegment segment, NarrowKey least_key) {
  const RowUpdate& update = setup_.update;
  if (update.add_packed == nullptr || counters_.exist() ||
      !setup_.source_rows.are_evenly_spaced() || !update.rows.are_adjacent())
    return false;
  choose_prefetches(segment);
  const int64_t row_bytes = update.rows.width * setup_.element_bytes;
  for (int64_t slice = 0; slice < slices_.count; ++slice) {
    update.add_packed(update, slices_.table[slice] + least_key * row_bytes,
                      slices_.source[slice] + segment.first * row_bytes, segment);
  }
  return true;
}

void RowOwner::apply(const RowUpdate& update, const std::byte* const* sources, Segment segment) {
  while (segment.count > 0) {
    const int64_t offset = segment.first * update.rows.source_step * setup_.element_bytes;
    // The first slice finds where a run ends, and the others follow it that far.
    Segment taken = segment;
    for (int64_t slice = 0; slice < slices_.count; ++slice) {
      taken.count = update.add(update, slices_.table[slice], sources[slice] + offset, taken,
                               slice == 0 ? counters_ : RunCounters{});
    }
    const NarrowKey last = segment.keys[taken.count - 1];
    if (counters_.is_full(last)) end_run(last);
    segment = segment.after(taken.count);
  }
}

void RowOwner::add(Segment segment) {
  choose_prefetches(segment);
  if (setup_.source_rows.are_evenly_spaced()) return apply(setup_.update, slices_.source, segment);
  const std::int32_t* const offsets = setup_.source_rows.offsets_from(segment.first);
  std::int32_t picked[segment_capacity];
  for (int64_t i = 0; segment.picks != nullptr && i < segment.count; ++i)
    picked[i] = offsets[segment.picks[i]];
  Segment located = segment;
  located.first = setup_.source_rows.origin_of(segment.first);
  located.picks = segment.picks != nullptr ? picked : offsets;
  apply(setup_.update, slices_.source, located);
}

void RowOwner::end_run(NarrowKey key) {
  counters_.start_next_run(key);
  const RowShape& rows = setup_.update.rows;
  const int64_t row_bytes = rows.width * setup_.element_bytes;
  std::byte* const logged = log_.append(setup_.pool, key, slices_.count * row_bytes);
  with_word(setup_.element_bytes, [&](auto word) {
    using W = decltype(word);
    W* to = reinterpret_cast<W*>(logged);
    for (int64_t slice = 0; slice < slices_.count; ++slice) {
      W* const row = reinterpret_cast<W*>(slices_.table[slice]) + key * rows.table_step;
      STREW_NO_UNROLL
      for (int64_t c = 0; c < rows.width; ++c)
        *to++ = std::exchange(row[c], setup_.update.identity.as<W>());
    }
  });
}

void RowOwner::finish() {
  while (log_.count > 0) {
    // The unfinished run of a logged row is its last item. A row that is in the log several times
    // adds identities after that, which change no result.
    const LogPage* page = log_.first;
    for (int64_t entry = 0, full_runs = log_.count; entry < full_runs; ++entry) {
      end_run(page->keys[entry % LogPage::capacity]);
      if ((entry + 1) % LogPage::capacity == 0) page = page->next;
    }
    RowUpdate from_log = setup_.update;
    from_log.rows.source_step = slices_.count * from_log.rows.width;
    for (LogPage* items = std::exchange(log_, {}).first; items != nullptr; items = items->next) {
      const std::byte* sources[threshold::joint_slices];
      for (int64_t slice = 0; slice < slices_.count; ++slice)
        sources[slice] = items->rows() + slice * from_log.rows.width * setup_.element_bytes;
      apply(from_log, sources, {0, items->keys, nullptr, items->count, ReadAhead::of(items, 0, 0)});
    }
  }
}

}  // namespace strew::detail
