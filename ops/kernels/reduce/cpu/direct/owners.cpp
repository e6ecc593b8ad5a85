#include "ops/kernels/reduce/cpu/direct/owners.hpp"

#include <algorithm>
#include <span>

#include "ops/kernels/launch/items.hpp"

namespace strew::detail {
namespace {

struct DrawKeys {
  KeyList keys;
  int64_t spacing;
  int64_t* draws;

  STREW_FUNCTION void operator()(int64_t i) const {
    // Jitter, so that a periodic index is not always sampled at the same corner of an element.
    const int64_t jitter = i * 0x9E3779B9 & UINT32_MAX;
    draws[i] = keys[i * spacing + (jitter * min(spacing, INT32_MAX) >> 32)];
  }
};

struct SurveyStretches {
  KeyList keys;
  int64_t grain;
  int64_t narrow;
  KeySpan* blocks;
  KeyInterval* stretches;
  int* has_converted;

  STREW_FUNCTION void operator()(int64_t task) const {
    const Range positions = task_range(task, grain * segment_reach, keys.count);
    keys.for_each_block_in_streams(positions, [&](Range part) STREW_LAMBDA {
      blocks[part.first / threshold::key_block] = span_of(part);
    });
    for (int64_t start = positions.first; start < positions.last; start += segment_reach) {
      KeyInterval all;
      for (int64_t at = start; at < min(start + segment_reach, keys.count);
           at += threshold::key_block) {
        const KeyInterval block = blocks[at / threshold::key_block].whole();
        all = {std::min(all.low, block.low), std::max(all.high, block.high)};
      }
      stretches[start / segment_reach] = all;
    }
  }

  /// Reads the indices unchecked first, since their minimum and maximum serve as the bounds check.
  [[nodiscard]] STREW_INLINE KeySpan span_of(Range part) const {
    NarrowKey buffer[threshold::key_block];
    const NarrowKey* const read = keys.trusted().read(part, buffer).keys;
    const KeySpan span = KeySpan::of(read, part.size(), narrow);
    if (read != buffer && span.whole().lies_in({0, keys.reader.extent})) return span;
    raise_flag(has_converted);
    return read == buffer ? span : KeySpan::of(keys.read(part, buffer).keys, part.size(), narrow);
  }
};

}  // namespace

const int64_t* balanced_row_ranges(Runtime& runtime, const KeyList& keys, int64_t owners) {
  const int64_t extent = keys.reader.extent;
  auto* const firsts = runtime.workspace.take<int64_t>(owners + 1);
  for (int64_t owner = 0; owner <= owners; ++owner) firsts[owner] = extent * owner / owners;
  if (owners == 1) return firsts;

  const int64_t wanted =
      max(owners * threshold::draws_per_owner, 4 * int64_t{threshold::sample_size});
  const int64_t count = min(wanted, divide_up(keys.count, threshold::draws_per_owner));
  auto* const draws = runtime.workspace.take<int64_t>(count);
  launch_items(runtime, "strew::sample", count, DrawKeys{keys, keys.count / count, draws});
  int64_t* const end = std::remove_if(draws, draws + count, [](int64_t key) { return key < 0; });
  if (end == draws) return firsts;

  // A histogram finds the quantiles well enough, without a sort.
  const auto [low, high] = std::ranges::minmax(std::span(draws, end));
  const int shift = bits_for(divide_up(high - low + 1, count));
  auto* const histogram = runtime.workspace.take<std::int32_t>(count);
  std::fill_n(histogram, count, 0);
  for (const int64_t* draw = draws; draw < end; ++draw) ++histogram[(*draw - low) >> shift];
  int64_t cell = 0;
  int64_t before = 0;
  for (int64_t owner = 1; owner < owners; ++owner) {
    const int64_t share = (end - draws) * owner / owners;
    while (cell < count && before + histogram[cell] / 2 < share) before += histogram[cell++];
    firsts[owner] = min(low + (cell << shift), extent);
  }
  return firsts;
}

Survey survey_keys(Runtime& runtime, const KeyList& keys, int64_t owners) {
  const char* const label = "strew::survey";
  const int64_t stretches = divide_up(keys.count, segment_reach);
  const SurveyStretches kernel{
      keys,
      task_grain(runtime.device, stretches, segment_reach * size_of(keys.reader.dtype), label),
      2 * keys.reader.extent / owners,
      runtime.workspace.take<KeySpan>(divide_up(keys.count, threshold::key_block)),
      runtime.workspace.take<KeyInterval>(stretches),
      runtime.scratch_zero<int>()};
  launch(runtime, label, divide_up(stretches, kernel.grain), kernel);
  return {kernel.blocks, kernel.stretches, runtime.fetch(kernel.has_converted) == 0};
}

SegmentReader::Overlap SegmentReader::overlap_of_block() const {
  if (survey_.blocks == nullptr)
    return rows_.size() == keys_.reader.extent ? Overlap::all : Overlap::some;
  const KeySpan& span = survey_.blocks[position_ / threshold::key_block];
  if (span.whole().lies_in(rows_)) return Overlap::all;
  return span.meets(rows_) ? Overlap::some : Overlap::none;
}

Segment SegmentReader::next() {
  while (position_ < keys_.count) {
    if (survey_.blocks != nullptr && !survey_.stretches[position_ / segment_reach].meets(rows_)) {
      position_ = round_up(position_ + 1, segment_reach);
      continue;
    }
    Segment segment = overlap_of_block() == Overlap::all ? read_whole() : Segment{};
    if (segment.count == 0) segment = read_picked();
    if (segment.count > 0) return segment;
  }
  return {};
}

/// Takes consecutive blocks that lie wholly in the owner's rows. Returns an empty segment if any
/// has a skipped index.
Segment SegmentReader::read_whole() {
  const int64_t first = position_;
  do {
    position_ = block().last;
  } while (position_ < min(first + segment_capacity, keys_.count) &&
           overlap_of_block() == Overlap::all);
  const KeyBlockOf<NarrowKey> read = keys_.read({first, position_}, kept_);
  if (read.has_skipped) {
    position_ = first;
    return {};
  }
  return {first, read.keys, nullptr, position_ - first, keys_.read_ahead_from(position_)};
}

/// Filters several blocks into one segment, to amortise the sink's loop overhead when each block
/// has few of the owner's keys.
Segment SegmentReader::read_picked() {
  Segment picked{position_, kept_, picks_, 0, ReadAhead::of(kept_, 0, 0)};
  const int64_t end = min(position_ + segment_reach, keys_.count);
  for (; position_ < end && picked.count + threshold::key_block <= segment_capacity;
       position_ = block().last) {
    const Overlap overlap = overlap_of_block();
    if (overlap == Overlap::all && position_ > picked.first && survey_.blocks != nullptr) break;
    if (overlap != Overlap::none) filter_block(picked);
  }
  // Prefetch the next segment's indices while the sink adds this one.
  picked.more_keys = keys_.read_ahead_from(position_ - threshold::read_ahead);
  picked.more_keys.bytes_per_item *=
      min((position_ - picked.first + picked.count / 2) / max(picked.count, 1), 2);
  return picked;
}

/// Reads the indices unchecked first, since the filter's maximum serves as the bounds check. If
/// that fails, it repeats with checked keys.
void SegmentReader::filter_block(Segment& picked) {
  const Range part = block();
  NarrowKey buffer[threshold::key_block];
  for (KeyList keys = keys_.trusted();; keys = keys_) {
    const NarrowKey* const read = keys.read(part, buffer).keys;
    const Filtered filtered = filter_in_range(
        read, part.size(), rows_, static_cast<std::int32_t>(part.first - picked.first),
        keys.read_ahead_from(part.last), kept_ + picked.count, picks_ + picked.count);
    if (read != buffer && filtered.greatest >= keys.reader.extent) continue;
    picked.count += filtered.kept;
    return;
  }
}

}  // namespace strew::detail
