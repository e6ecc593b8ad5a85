#include "ops/kernels/sample.hpp"

#include <algorithm>
#include <array>

#include "ops/kernels/launch.hpp"

namespace strew::detail {
namespace {

struct ReadSample {
  KeyList keys;
  int64_t* sample;
  int* neighbours_fall;  // tells a banded index from a sorted one

  KOKKOS_FUNCTION void operator()(int64_t /*task*/) const {
    const int64_t spacing = keys.count / threshold::sample_size;
    // The jitter keeps a periodic index from looking constant.
    for (int64_t i = 0; i < threshold::sample_size; ++i) {
      const int64_t position = i * spacing + i * i % (spacing - 1);
      sample[i] = keys[position];
      if (keys[position + 1] < sample[i]) *neighbours_fall = 1;
    }
  }
};

}  // namespace

Sample sample_keys(Runtime& runtime, const KeyList& keys) {
  std::array<int64_t, threshold::sample_size> drawn{};
  auto* const buffer = runtime.workspace.take<int64_t>(threshold::sample_size);
  int* const neighbours_fall = runtime.scratch_zero<int>();
  launch(runtime, "strew::sample", 1, ReadSample{keys, buffer, neighbours_fall});
  runtime.copy(drawn.data(), Memory::host, buffer, kernel_memory, sizeof drawn);

  Sample sample{.looks_sorted = runtime.fetch(neighbours_fall) == 0 && drawn.front() >= 0 &&
                                std::is_sorted(drawn.begin(), drawn.end())};
  std::sort(drawn.begin(), drawn.end());
  for (auto* run = drawn.begin(); run != drawn.end();) {
    auto* const end = std::upper_bound(run, drawn.end(), *run);
    if (*run >= 0 && end - run >= threshold::hot_samples &&
        sample.hot_count < threshold::max_hot_keys) {
      sample.hot_keys[sample.hot_count++] = *run;
    }
    sample.has_frequent_keys |= *run >= 0 && end - run >= threshold::frequent_samples;
    run = end;
  }
  return sample;
}

}  // namespace strew::detail
