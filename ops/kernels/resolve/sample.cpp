#include "ops/kernels/resolve/sample.hpp"

#include <algorithm>
#include <array>

#include "ops/kernels/launch/items.hpp"

namespace strew::detail {
namespace {

/// Writes the sampled keys to the first half of `sample`, and the key that follows each to the
/// second. A banded index looks sorted at the sample's spacing; only the neighbours show it is not.
struct ReadSample {
  KeyList keys;
  int64_t* sample;

  STREW_FUNCTION void operator()(int64_t i) const {
    const int64_t spacing = keys.count / threshold::sample_size;
    // The jitter keeps a periodic index from looking constant.
    const int64_t position = i * spacing + i * i % (spacing - 1);
    sample[i] = keys[position];
    sample[threshold::sample_size + i] = keys[position + 1];
  }
};

}  // namespace

Sample sample_keys(Runtime& runtime, const KeyList& keys) {
  using Draws = std::array<int64_t, threshold::sample_size>;
  auto* const buffer = runtime.workspace.take<std::array<Draws, 2>>(1);
  launch_items(runtime, "strew::sample", threshold::sample_size,
               ReadSample{keys, reinterpret_cast<int64_t*>(buffer)});
  auto [drawn, neighbours] = runtime.fetch(buffer);

  Sample sample{.looks_sorted = std::equal(drawn.begin(), drawn.end(), neighbours.begin(),
                                           std::less_equal<>{}) &&
                                drawn.front() >= 0 && std::is_sorted(drawn.begin(), drawn.end())};
  std::sort(drawn.begin(), drawn.end());
  int64_t most = threshold::dominant_samples;
  for (auto* run = drawn.begin(); run != drawn.end();) {
    auto* const end = std::upper_bound(run, drawn.end(), *run);
    if (*run >= 0 && end - run >= threshold::hot_samples &&
        sample.hot_count < threshold::max_hot_keys) {
      if (end - run >= most) {
        most = end - run;
        sample.dominant = sample.hot_count;
      }
      sample.hot_keys[sample.hot_count++] = *run;
    }
    sample.has_frequent_keys |= *run >= 0 && end - run >= threshold::frequent_samples;
    run = end;
  }
  return sample;
}

}  // namespace strew::detail
