#pragma once

#include <algorithm>
#include <chrono>

#include "framework/batch/operators/registry.hpp"

namespace strew::detail {

template <class Work>
double seconds_for(const Context& context, const Work& work) {
  context.fence();
  const auto start = std::chrono::steady_clock::now();
  work();
  context.fence();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

inline double time_once(const Context& context, const Prepared& prepared) {
  prepared.reset();
  return seconds_for(context, prepared.run);
}

inline double median(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
}

}  // namespace strew::detail
