#include "ops/kernels/compact/team/compact_teams.hpp"

#include "ops/core/element.hpp"
#include "ops/kernels/common/divider.hpp"
#include "ops/kernels/common/word.hpp"
#include "ops/kernels/launch/scan.hpp"
#include "ops/kernels/launch/teams.hpp"

namespace strew::detail {
namespace {

/// Elements per 32-bit mask. Team sizes are multiples of the warp size, so tiles hold whole chunks.
constexpr int chunk_size = 32;

struct ElementFinder {
  explicit ElementFinder(const CompactInput& of) : input(of), line_length(of.line.extent) {}

  [[nodiscard]] int64_t size() const { return input.lines.size() * input.line.extent; }

  [[nodiscard]] STREW_INLINE Offsets locate(int64_t element) const {
    if (input.lines.rank == 0) return input.line.step * element;
    const auto [line, within] = line_length.divide(element);
    return input.lines.locate(line) + input.line.step * within;
  }

  CompactInput input;
  Divider<int64_t> line_length;
};

/// A team writes a byte of scratch for each element, and a lane then packs those of one chunk.
template <class U>
struct MarkNonzeros {
  static constexpr int batch = threshold::staged_per_lane;

  ElementFinder finder;

  STREW_INLINE void stage(const Lane& lane) const {
    const NonzeroTest<U> test(finder.input);
    const auto* const data = static_cast<const U*>(finder.input.data);
    bool found[batch];
    STREW_UNROLL_FULLY
    for (int turn = 0; turn < batch; ++turn)
      found[turn] = test(data + finder.locate(lane.has_item(turn) ? lane.item(turn) : 0).index);
    auto* const flags = static_cast<std::uint8_t*>(lane.scratch) + lane.rank;
    STREW_UNROLL_FULLY
    for (int turn = 0; turn < batch; ++turn) {
      if (turn < lane.tiling.per_lane)
        flags[int64_t{turn} * lane.tiling.team_size] = found[turn] && lane.has_item(turn) ? 1 : 0;
    }
  }

  STREW_INLINE void operator()(const Lane& lane) const {
    const Range chunks =
        task_range(lane.tile, lane.tiling.tile_size() / chunk_size, finder.input.chunks);
    for (int64_t own = lane.rank; own < chunks.size(); own += lane.tiling.team_size) {
      const auto* const flags = static_cast<const Word<8>*>(lane.scratch) + own * (chunk_size / 8);
      std::uint32_t marks = 0;
      STREW_UNROLL_FULLY
      for (int i = 0; i < chunk_size / 8; ++i) {
        const Word<8> bytes = flags[i];
        marks |= static_cast<std::uint32_t>(pack_flags(bits_as<std::uint64_t>(bytes))) << 8 * i;
      }
      finder.input.marks[chunks.first + own] = marks;
      finder.input.counts[chunks.first + own] = count_bits(marks);
    }
  }
};

struct PlaceMarked {
  ElementFinder finder;
  Positions offsets;

  STREW_INLINE void operator()(int64_t element) const {
    const std::uint32_t marks = finder.input.marks[element / chunk_size];
    const std::uint32_t own = 1U << element % chunk_size;
    if ((marks & own) == 0) return;
    offsets.set(finder.input.counts[element / chunk_size] + count_bits(marks & (own - 1)),
                finder.locate(element).table);
  }
};

}  // namespace

int64_t mark_by_teams(Runtime& runtime, DType dtype, CompactInput& input) {
  Geometry geometry = team_geometry(KernelFamily::map, ElementFinder(input).size(),
                                    threshold::staged_per_lane, runtime.device);
  geometry.scratch_bytes = geometry.tile_size();
  input.chunks = divide_up(geometry.items, chunk_size);
  input.counts = runtime.workspace.take<int64_t>(input.chunks + 1);
  input.marks = runtime.workspace.take<std::uint32_t>(input.chunks);
  with_unsigned(size_of(part_type(dtype)), [&](auto part) {
    launch_teams(runtime, "strew::compact_count", "element", geometry,
                 MarkNonzeros<decltype(part)>{ElementFinder(input)});
  });
  return scan_counts(runtime, input.counts, input.chunks);
}

void place_by_teams(const Runtime& runtime, const CompactInput& input, const Positions& offsets) {
  const ElementFinder finder(input);
  launch_elements(runtime, KernelFamily::map, "strew::compact_write", finder.size(),
                  PlaceMarked{finder, offsets});
}

}  // namespace strew::detail
