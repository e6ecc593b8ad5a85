// Bounds how often any key occurs, with a hashed histogram of one-byte counters. Each thread counts
// a chunk of the indices, and the histograms are then added. A counter is at least the count of
// every key that maps to it, so if none overflows, no key occurs more than 255 times.

#include "ops/kernels/reduce/cpu/direct/duplicate_bound.hpp"

#include "ops/kernels/common/fixed_order.hpp"
#include "ops/kernels/launch/tasks.hpp"

namespace strew::detail {
namespace {

static_assert(run_length == 256, "a byte overflows just when a list with an own value is too long");

struct Counters {
  std::uint8_t* counts;  // [chunk][slot]
  int64_t row_length;
  int64_t chunks;
  int bits;
  int* overflowed;
};

struct CountKeys {
  Counters counters;
  KeyList keys;

  STREW_FUNCTION void operator()(int64_t chunk) const {
    std::uint8_t* const counts = counters.counts + chunk * counters.row_length;
    const int bits = counters.bits;
    const int64_t mask = (int64_t{1} << bits) - 1;
    for (int64_t slot = 0; slot <= mask; ++slot) counts[slot] = 0;
    const int64_t grain = round_up(divide_up(keys.count, counters.chunks), threshold::key_block);
    keys.for_each_block(
        task_range(chunk, grain, keys.count), [&](Range part, const KeyBlock& block) STREW_LAMBDA {
          const int64_t* const block_keys = block.keys;
          int64_t slots[threshold::key_block];
          for (int64_t i = 0; i < part.size(); ++i) {
            const int64_t key = block_keys[i];
            // The high bits are mixed in, or keys with a common stride would collide in a few
            // counters.
            slots[i] = (key + static_cast<int64_t>(static_cast<std::uint64_t>(key) >> bits)) & mask;
          }
          int all_counts_ored = 0;  // at least 256 once any counter has overflowed
          const auto count = [&](int64_t i) STREW_LAMBDA {
            std::uint8_t& counter = counts[slots[i]];
            const int next = counter + 1;
            counter = static_cast<std::uint8_t>(next);
            all_counts_ored |= next;
          };
          if (unlikely(block.has_skipped)) {
            for (int64_t i = 0; i < part.size(); ++i) {
              if (block_keys[i] >= 0) count(i);
            }
          } else {
            const ReadAhead more = keys.read_ahead_from(part.first);
            for_each_reading_ahead(part.size(), more, more, count);
          }
          if (all_counts_ored >= run_length) raise_flag(counters.overflowed);
          return all_counts_ored < run_length;
        });
  }
};

/// A shortcut for fewer than 512 indices, which needs no counters. It counts disjoint pairs of
/// neighbours that differ. At most one index of such a pair belongs to any given key, so no key
/// occurs more than `count - pairs` times.
struct ComparePairs {
  KeyList keys;
  int64_t* differing;

  STREW_FUNCTION void operator()(int64_t /*task*/) const {
    int64_t pairs = 0;
    keys.for_each_block({0, keys.count}, [&](Range part, const KeyBlock& block) STREW_LAMBDA {
      for (int64_t i = 1; i < part.size() && pairs <= keys.count - run_length; i += 2)
        pairs += block.keys[i - 1] != block.keys[i] ? 1 : 0;
      return true;
    });
    *differing = pairs;
  }
};

/// Adds the histograms of all chunks into the first, and reports an overflow.
struct AddChunks {
  Counters counters;
  int64_t grain;

  STREW_FUNCTION void operator()(int64_t task) const {
    const Range slots = task_range(task, grain, int64_t{1} << counters.bits);
    std::uint8_t* const totals = counters.counts;
    int all_counts_ored = 0;
    for (int64_t chunk = 1; chunk < counters.chunks; ++chunk) {
      const std::uint8_t* const counts = totals + chunk * counters.row_length;
      for (int64_t slot = slots.first; slot < slots.last; ++slot) {
        const int total = totals[slot] + counts[slot];
        totals[slot] = static_cast<std::uint8_t>(total);
        all_counts_ored |= total;
      }
    }
    if (all_counts_ored >= run_length) raise_flag(counters.overflowed);
  }
};

}  // namespace

bool prove_short_lists(Runtime& runtime, const KeyList& keys, int64_t chunks) {
  if (keys.count < 2 * run_length) {
    int64_t differing = 0;
    launch(runtime, "strew::compare_keys", 1, ComparePairs{keys, &differing});
    if (keys.count - differing < run_length) return true;
  }
  const int64_t wanted = min(
      keys.reader.extent, max(keys.count / threshold::keys_per_counter, threshold::min_counters));
  const int bits = bits_for(wanted);
  const int64_t slots = int64_t{1} << bits;
  const int64_t row_length = private_stride<std::uint8_t>(slots);
  const Counters counters{runtime.workspace.take<std::uint8_t>(chunks * row_length), row_length,
                          chunks, bits, runtime.scratch_zero<int>()};
  launch(runtime, "strew::count_keys", chunks, CountKeys{counters, keys});
  if (chunks > 1) {
    const int64_t grain =
        round_up(divide_up(max(slots, threshold::inline_bytes), chunks), cache_line);
    launch(runtime, "strew::add_counts", divide_up(slots, grain), AddChunks{counters, grain});
  }
  return runtime.fetch(counters.overflowed) == 0;
}

}  // namespace strew::detail
