#pragma once

// Running a GPU's kernels and geometry on whatever backend this is, and watching them.

#include "ops/policy/geometry.hpp"
#include "ops/policy/profiles.hpp"
#include "tests/support/random_case.hpp"

namespace strew::test {

/// One of each warp width.
inline const std::vector<DeviceProfile> two_gpus{*gpu_named("h100"), *gpu_named("mi300")};

/// On both sides of a warp of 32, of one of 64, and of a team.
inline const std::vector<int64_t> threshold_widths{31, 32, 33, 63, 64, 65, 256, 257};

Context host_context();

/// In a GPU build, a CPU's profile gets a context on the host.
inline Context context_for(const DeviceProfile& device) {
  Context context = device.is_gpu ? Context() : host_context();
  Runtime::of(context).device = device;
  return context;
}

struct Launches : std::vector<Launch> {
  Launches(Context& context, const std::function<void()>& body) {
    Runtime::of(context).launches = this;
    body();
    Runtime::of(context).launches = nullptr;
  }

  /// The first launch whose label has this prefix, as "LABEL: WORK"; empty if there is none.
  [[nodiscard]] std::string find(const std::string& start) const {
    for (const Launch& launch : *this) {
      if (launch.label.starts_with(start)) return text(launch.label, ": ", launch.work);
    }
    return {};
  }
};

inline std::vector<float> noise(RandomCase& random, int64_t count) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random.below(1 << 20)) / 1000 - 500;
  return values;
}

/// Random indices, half of which name row 0.
inline std::vector<int> hot_indices(RandomCase& random, int64_t count, int64_t extent) {
  std::vector<int> index(count);
  for (int& row : index) row = random.one_in(2) ? 0 : static_cast<int>(random.below(extent));
  return index;
}

/// Fixed-order sums (docs/reproducibility.md) into zeros, where row i of the source starts at
/// `step` * i. It is much faster than the general reference.
inline std::vector<float> sums_in_runs(const std::vector<int>& index, int64_t extent, int64_t width,
                                       const std::vector<float>& source, int64_t step) {
  const std::vector<float> zeros(width);
  std::vector<std::vector<const float*>> lists(extent, {zeros.data()});
  for (int64_t i = 0; i < std::ssize(index); ++i) lists[index[i]].push_back(&source[i * step]);
  std::vector<float> result;
  for (std::vector<const float*>& list : lists) {
    std::vector<std::vector<float>> runs;
    while (list.size() > 1) {
      std::vector<const float*> shorter;
      for (std::size_t i = 0; i < list.size(); ++i) {
        const float* const item = list[i];
        if (i % 256 == 0) {
          shorter.push_back(runs.emplace_back(item, item + width).data());
        } else {
          float* const sums = runs.back().data();
          for (int64_t c = 0; c < width; ++c) sums[c] += item[c];
        }
      }
      list = shorter;
    }
    result.insert(result.end(), list[0], list[0] + width);
  }
  return result;
}

}  // namespace strew::test
