#include "ops/kernels/group/group.hpp"
#include "ops/kernels/launch/scan.hpp"

namespace strew::detail {
namespace {

// A head is a key that differs from the one before it, and so starts a group.

struct CountHeads {
  KeyList keys;
  int64_t grain;
  int64_t* heads;
  int* unsorted;

  STREW_FUNCTION void operator()(int64_t chunk) const {
    const Range range = task_range(chunk, grain, keys.count);
    int64_t previous = range.first > 0 ? keys[range.first - 1] : skipped_key;
    int64_t found = 0;
    keys.for_each_block(range, [&](Range part, const KeyBlock& block) {
      const int64_t* const key = block.keys;
      int64_t difference_bits = key[0] - previous;  // negative once any key decreases
      int64_t changes = key[0] != previous ? 1 : 0;
      for (int64_t i = 1; i < part.size(); ++i) {
        difference_bits |= key[i] - key[i - 1];
        changes += key[i] != key[i - 1] ? 1 : 0;
      }
      found += changes;
      previous = key[part.size() - 1];
      const bool is_sorted = difference_bits >= 0 && !block.has_skipped;
      if (!is_sorted) raise_flag(unsorted);
      return is_sorted;
    });
    heads[chunk] = found;
  }
};

struct WriteHeads {
  KeyList keys;
  int64_t grain;
  const int64_t* heads;
  Groups groups;

  STREW_FUNCTION void operator()(int64_t chunk) const {
    const Range range = task_range(chunk, grain, keys.count);
    const Groups out = groups;
    const int64_t end = heads[chunk + 1];
    int64_t next = heads[chunk];
    int64_t previous = range.first > 0 ? keys[range.first - 1] : skipped_key;
    if (chunk == 0) out.begin.set(out.count, keys.count);
    const auto write = [&](Range part, const KeyBlock& block) STREW_LAMBDA {
      // Always writing, and advancing only after a head, avoids an unpredictable branch.
      for (int64_t i = 0; i < part.size() && next < end; ++i) {
        const int64_t key = block.keys[i];
        out.key.set(next, key);
        out.begin.set(next, part.first + i);
        next += key != previous ? 1 : 0;
        previous = key;
      }
      return true;
    };
    for (int64_t first = range.first; first < range.last && next < end;
         first += threshold::key_block) {
      const Range part{first, min(first + threshold::key_block, range.last)};
      if (keys[part.last - 1] != previous) keys.for_each_block(part, write);
    }
  }
};

}  // namespace

std::optional<Groups> group_sorted_keys(Runtime& runtime, const KeyList& keys,
                                        const Choice& choice) {
  const int64_t chunks = choice.workers;
  const int64_t grain = divide_up(keys.count, chunks);
  auto* const heads = runtime.workspace.take<int64_t>(chunks + 1);
  int* const unsorted = runtime.scratch_zero<int>();
  launch(runtime, "strew::count_heads", chunks, CountHeads{keys, grain, heads, unsorted});
  if (runtime.fetch(unsorted) != 0) return std::nullopt;

  Groups groups{.count = scan_counts(runtime, heads, chunks), .members = keys.count};
  groups.key = Positions::take(runtime.workspace, groups.count, choice.has_64_bit_positions);
  groups.begin = Positions::take(runtime.workspace, groups.count + 1, choice.has_64_bit_positions);
  launch(runtime, "strew::write_heads", chunks, WriteHeads{keys, grain, heads, groups});
  return groups;
}

}  // namespace strew::detail
