#include "ops/core/text.hpp"
#include "ops/kernels/group/group.hpp"
#include "ops/kernels/group/team/sort.hpp"
#include "ops/kernels/launch/tasks.hpp"
#include "ops/kernels/launch/teams.hpp"

namespace strew::detail {
namespace {

/// What the host needs to know about the keys, in one struct so that one copy fetches it.
struct KeyFlags {
  int is_unsorted;
  int has_skipped;
};

/// Writes the (key, position) pairs to sort, and sets the flags. A skipped or bad index gets the
/// key `extent`, so that it sorts after all valid keys.
struct WriteSortPairs {
  KeyList keys;
  Pairs pairs;
  KeyFlags* flags;

  STREW_INLINE void operator()(int64_t position) const {
    const int64_t offsets[] = {keys.offset + position * keys.step,
                               keys.offset + max(position - 1, 0) * keys.step};
    int64_t read[2];
    keys.reader.read_each(offsets, read);
    const int64_t key = read[0] < 0 ? keys.reader.extent : read[0];
    const int64_t previous = read[1] < 0 ? keys.reader.extent : read[1];
    if (read[0] < 0) raise_flag(&flags->has_skipped);
    if (key < previous) raise_flag(&flags->is_unsorted);
    pairs.keys.set(position, key);
    pairs.positions.set(position, position);
  }
};

/// For each row from `first_row` on, how many of the sorted keys are below it.
struct CountKeysBelow {
  Positions keys;
  int64_t count;
  int64_t first_row;
  Positions counts;

  STREW_INLINE void operator()(int64_t i) const {
    counts.set(i, keys.lower_bound(count, first_row + i));
  }
};

/// Starts a group at every key that differs from the one before it.
struct WriteGroups {
  using value_type = int64_t;

  Positions keys;
  int64_t chunk_size;
  Groups groups;
  int64_t* count;

  STREW_FUNCTION void operator()(int64_t chunk, int64_t& next, bool is_final) const {
    const Range range = task_range(chunk, chunk_size, groups.members);
    int64_t previous = range.first > 0 ? keys[range.first - 1] : skipped_key;
    for (int64_t i = range.first; i < range.last; ++i) {
      const int64_t key = keys[i];
      if (key == previous) continue;
      if (is_final) {
        groups.key.set(next, key);
        groups.begin.set(next, i);
      }
      ++next;
      previous = key;
    }
    if (is_final && range.last == groups.members) {
      groups.begin.set(next, groups.members);
      *count = next;
    }
  }
};

Pairs take_pairs(Runtime& runtime, int64_t count, bool is_64_bit) {
  return {Positions::take(runtime.workspace, count, is_64_bit),
          Positions::take(runtime.workspace, count, is_64_bit)};
}

Pairs sorted(Runtime& runtime, const Pairs& pairs, int64_t count, int bits) {
  // Report the sort as one launch, whichever implementation this build uses.
  std::vector<Launch>* const launches = std::exchange(runtime.launches, nullptr);
  const Pairs result =
      sort_pairs(runtime, pairs, take_pairs(runtime, count, pairs.keys.is_64_bit), count, bits);
  runtime.launches = launches;
  if (launches != nullptr) {
    launches->push_back({"strew::sort", text(count, ' ', pairs.keys.is_64_bit ? 64 : 32,
                                             "-bit keys, by their low ", bits, " bits")});
  }
  return result;
}

int64_t count_members(Runtime& runtime, const Positions& keys, int64_t count, int64_t extent) {
  auto* const members = runtime.workspace.take<int64_t>(1);
  launch_one_per_lane(runtime, KernelFamily::group, "strew::find_rows", "search", 1,
                      CountKeysBelow{keys, count, extent, {members, true}});
  return runtime.fetch(members);
}

/// Makes a group for every row, empty or not, so the number of groups need not be fetched from the
/// device.
Groups group_every_row(Runtime& runtime, const Positions& keys, int64_t members, int64_t extent) {
  const Positions begin = Positions::take(runtime.workspace, extent + 1, keys.is_64_bit);
  launch_one_per_lane(runtime, KernelFamily::group, "strew::find_rows", "search", extent + 1,
                      CountKeysBelow{keys, members, 0, begin});
  return {.begin = begin, .count = extent, .members = members};
}

Groups group_distinct_rows(Runtime& runtime, const Positions& keys, int64_t members) {
  Groups groups{Positions::take(runtime.workspace, members, keys.is_64_bit),
                Positions::take(runtime.workspace, members + 1, keys.is_64_bit),
                {},
                0,
                members};
  auto* const count = runtime.workspace.take<int64_t>(1);
  const int64_t chunk_size = divide_up(threshold::scan_chunk_bytes, size_of(keys.dtype()));
  launch_scan(runtime, "strew::write_groups", max(divide_up(members, chunk_size), 1), members,
              WriteGroups{keys, chunk_size, groups, count});
  groups.count = runtime.fetch(count);
  return groups;
}

}  // namespace

Groups group_keys_by_teams(Runtime& runtime, const KeyList& keys, bool is_64_bit) {
  const int64_t extent = keys.reader.extent;
  Pairs pairs = take_pairs(runtime, keys.count, is_64_bit);
  auto* const device_flags = runtime.scratch_zero<KeyFlags>();
  launch_elements(runtime, KernelFamily::group, "strew::narrow_keys", keys.count,
                  WriteSortPairs{keys, pairs, device_flags});
  const KeyFlags flags = runtime.fetch(device_flags);
  if (flags.is_unsorted != 0) {
    pairs = sorted(runtime, pairs, keys.count, bits_for(extent + flags.has_skipped));
  }
  const int64_t members =
      flags.has_skipped != 0 ? count_members(runtime, pairs.keys, keys.count, extent) : keys.count;
  Groups groups = extent <= members * threshold::counters_per_index
                      ? group_every_row(runtime, pairs.keys, members, extent)
                      : group_distinct_rows(runtime, pairs.keys, members);
  if (flags.is_unsorted != 0) groups.order = pairs.positions;
  return groups;
}

}  // namespace strew::detail
