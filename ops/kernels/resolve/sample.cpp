#include "ops/kernels/resolve/sample.hpp"

#include <algorithm>
#include <array>

#include "ops/kernels/launch/items.hpp"
#include "ops/kernels/problem/key_span.hpp"

namespace strew::detail {
namespace {

/// Writes the sampled keys to the first half of `sample`, and the key that follows each to the
/// second. A banded index looks sorted at the sample's spacing; only the neighbours show it is not.
struct ReadSample {
  KeyList keys;
  int64_t* sample;

  STREW_FUNCTION void operator()(int64_t i) const {
    static_assert(threshold::sampled_count >= 2 * int64_t{threshold::sample_size});
    const int64_t spacing = keys.count / threshold::sample_size;
    // The jitter keeps a periodic index from looking constant.
    const int64_t position = i * spacing + i * i % (spacing - 1);
    sample[i] = keys[position];
    sample[threshold::sample_size + i] = keys[position + 1];
  }
};

using Draws = std::array<int64_t, threshold::sample_size>;

/// Estimates `Sample::spread`, with the sorted sample standing in for all keys.
double spread_of(const KeyList& keys, const Draws& sorted) {
  const auto draws_in = [&](KeyInterval interval) {
    return std::upper_bound(sorted.begin(), sorted.end(), interval.high) -
           std::lower_bound(sorted.begin(), sorted.end(), std::max(interval.low, 0));
  };
  const int64_t spacing = keys.count / threshold::sampled_blocks;
  int64_t inside = 0;
  for (int64_t block = 0; block < threshold::sampled_blocks; ++block) {
    NarrowKey buffer[threshold::key_block];
    const int64_t first = block * spacing + spacing / 2;
    const Range positions{first, min(first + threshold::key_block, keys.count)};
    const KeySpan span = KeySpan::of(keys.read(positions, buffer).keys, positions.size(), 0);
    inside += draws_in(span.lower) + (span.upper.low > span.lower.high ? draws_in(span.upper) : 0);
  }
  return static_cast<double>(inside) / (threshold::sampled_blocks * threshold::sample_size);
}

}  // namespace

Sample sample_keys(Runtime& runtime, const KeyList& keys) {
  auto* const buffer = runtime.workspace.take<std::array<Draws, 2>>(1);
  launch_items(runtime, "strew::sample", threshold::sample_size,
               ReadSample{keys, reinterpret_cast<int64_t*>(buffer)});
  auto [drawn, neighbours] = runtime.fetch(buffer);

  Sample sample{.looks_sorted = std::equal(drawn.begin(), drawn.end(), neighbours.begin(),
                                           std::less_equal<>{}) &&
                                drawn.front() >= 0 && std::is_sorted(drawn.begin(), drawn.end())};
  std::sort(drawn.begin(), drawn.end());
  if (runtime.is_on_host() && keys.reader.extent <= INT32_MAX)
    sample.spread = spread_of(keys, drawn);
  int64_t most = 0;
  const auto reaches = [](int64_t draws, Skew skew) {
    return draws * one_in(skew) >= threshold::sample_size;
  };
  for (auto* key = std::lower_bound(drawn.begin(), drawn.end(), 0); key != drawn.end();) {
    auto* const end = std::upper_bound(key, drawn.end(), *key);
    if (reaches(end - key, Skew::frequent)) sample.skew = std::max(sample.skew, Skew::frequent);
    if (reaches(end - key, Skew::hot) && sample.hot_count < threshold::max_hot_keys) {
      if (end - key >= most && reaches(end - key, Skew::dominant)) {
        most = end - key;
        sample.dominant = sample.hot_count;
      }
      sample.hot_keys[sample.hot_count++] = *key;
      sample.skew = sample.dominant >= 0 ? Skew::dominant : Skew::hot;
    }
    key = end;
  }
  return sample;
}

}  // namespace strew::detail
