#include "ops/kernels/reduce/cpu/direct/planned_segments.hpp"

#include <algorithm>
#include <string_view>
#include <unordered_map>

#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/reduce/cpu/direct/owners.hpp"
#include "strew/error.hpp"

namespace strew::detail {
namespace {

static_assert(segment_reach <= 1 << 16, "picks and counts are stored in 16 bits");

class SegmentPacker {
 public:
  explicit SegmentPacker(OwnedSegments& packed) : packed_(packed) {}

  void pack(const Segment& segment) {
    const int64_t count = segment.count;
    const KeyInterval keys = interval_from(0, segment.keys, count);
    const bool has_high_halves = keys.high - keys.low > UINT16_MAX;
    const std::int32_t first_pick = segment.picks != nullptr ? segment.picks[0] : 0;
    const bool has_picks =
        segment.picks != nullptr && segment.picks[count - 1] - first_pick >= count;

    std::uint16_t words[3 * segment_capacity];
    std::uint16_t* end = words;
    const auto append = [&](const std::int32_t* values, std::int32_t origin, int shift) {
      end = std::transform(values, values + count, end, [=](std::int32_t value) {
        return static_cast<std::uint16_t>((value - origin) >> shift);
      });
    };
    append(segment.keys, keys.low, 0);
    if (has_high_halves) append(segment.keys, keys.low, 16);
    if (has_picks) append(segment.picks, first_pick, 0);
    packed_.segments.push_back({segment.first + first_pick, place_of(words, end), keys.low,
                                static_cast<std::uint16_t>(count), has_high_halves, has_picks});
  }

 private:
  /// Where these words are stored. They are appended unless an earlier segment had them.
  int64_t place_of(const std::uint16_t* first, const std::uint16_t* last) {
    std::vector<std::uint16_t>& words = packed_.words;
    const std::string_view bytes(reinterpret_cast<const char*>(first),
                                 reinterpret_cast<const char*>(last));
    int64_t& place =
        places_.try_emplace(std::hash<std::string_view>{}(bytes), std::ssize(words)).first->second;
    if (place + (last - first) > std::ssize(words) ||
        !std::equal(first, last, words.begin() + place)) {
      place = std::ssize(words);
      words.insert(words.end(), first, last);
    }
    return place;
  }

  OwnedSegments& packed_;
  std::unordered_map<std::size_t, int64_t> places_;  ///< by the words' hash
};

struct PlanOwner {
  KeyList keys;
  Survey survey;
  const int64_t* first_rows;
  OwnedSegments* owners;
  int* is_out_of_memory;

  void operator()(int64_t owner) const {
    try {
      plan({first_rows[owner], first_rows[owner + 1]}, owners[owner]);
    } catch (const std::bad_alloc&) {
      raise_flag(is_out_of_memory);
    }
  }

  void plan(Range rows, OwnedSegments& packed) const {
    packed.rows = rows;
    SegmentPacker packer(packed);
    SegmentReader reader(keys, survey, rows);
    for (Segment segment; (segment = reader.next()).count > 0;) packer.pack(segment);
    packed.segments.shrink_to_fit();
    packed.words.shrink_to_fit();
  }
};

}  // namespace

void OwnedSegments::replay(const void* source, RowSink& sink) const {
  NarrowKey keys[segment_capacity];
  std::int32_t picks[segment_capacity];
  for (const Packed& packed : segments) {
    const int64_t count = packed.count;
    const NarrowKey least = packed.least_key;
    const std::uint16_t* const low = words.data() + packed.words;
    const std::uint16_t* const high = low + count;
    const std::uint16_t* const picked = packed.has_high_halves ? high + count : high;
    const ReadAhead more =
        ReadAhead::of(picked + (packed.has_picks ? count : 0), packed.has_picks ? 4 : 2, 0);
    if (!packed.has_high_halves) {
      sink.add(source,
               PackedSegment{packed.first, low, packed.has_picks ? picked : nullptr, count, more},
               least);
      continue;
    }
    for (int64_t i = 0; i < count; ++i) keys[i] = least + low[i] + (high[i] << 16);
    if (packed.has_picks) std::copy_n(picked, count, picks);
    sink.add(source, {packed.first, keys, packed.has_picks ? picks : nullptr, count, more});
  }
}

void plan_segments(Runtime& runtime, const KeyList& keys, int64_t owners,
                   PlannedSegments& planned) {
  planned.owners.resize(static_cast<std::size_t>(owners));
  const PlanOwner kernel{keys, survey_keys(runtime, keys, owners),
                         balanced_row_ranges(runtime, keys, owners), planned.owners.data(),
                         runtime.scratch_zero<int>()};
  launch(runtime, "strew::plan_segments", owners, kernel);
  if (runtime.fetch(kernel.is_out_of_memory) != 0)
    throw ResourceError("out of memory: could not store the segments of a plan");
}

}  // namespace strew::detail
