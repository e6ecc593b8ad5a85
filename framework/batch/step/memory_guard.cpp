#include "framework/batch/step/memory_guard.hpp"

#include <algorithm>
#include <cmath>

#include "framework/system/memory_limit.hpp"
#include "ops/core/errors.hpp"

namespace strew::detail {

void refuse_what_cannot_fit(Ranks& ranks, double bytes, std::optional<int64_t> memory_flag) {
  struct Need {
    MemoryLimits limits;
    double bytes;
  };
  static const MemoryLimits limits = host_memory_limits();
  const std::vector<Need> needs = ranks.allgather(Need{limits, bytes});
  if (memory_flag && bytes > static_cast<double>(*memory_flag)) {
    throw ResourceError(text("out of memory: the step needs at least ", size_text(bytes),
                             ", and --memory is ", size_text(static_cast<double>(*memory_flag))));
  }
  for (std::size_t kind = 0; kind < limits.size(); ++kind) {
    double total = 0;
    int sharers = 0;
    for (const Need& need : needs) {
      if (need.limits[kind].owner != limits[kind].owner) continue;
      total += need.bytes;
      ++sharers;
    }
    const auto limit = static_cast<double>(limits[kind].bytes);
    if (total <= limit) continue;
    throw ResourceError(text("out of memory: the step needs at least ", size_text(total),
                             sharers > 1 ? text(" on the ", sharers, " ranks of a node, and they")
                                         : ", and this process",
                             " may use ", size_text(limit)));
  }
}

double memory_budget(Ranks& ranks, double held, std::optional<int64_t> memory_flag) {
  constexpr double usable_share =
      0.9;  // the rest is for HDF5's buffers, and for writing the result
  const MemoryLimits mine = free_host_memory();
  const std::vector<MemoryLimits> all = ranks.allgather(mine);
  double budget = memory_flag ? static_cast<double>(*memory_flag) - held : HUGE_VAL;
  for (std::size_t kind = 0; kind < mine.size(); ++kind) {
    const auto sharers = std::count_if(all.begin(), all.end(), [&](const MemoryLimits& other) {
      return other[kind].owner == mine[kind].owner;
    });
    budget = std::min(budget, usable_share * static_cast<double>(mine[kind].bytes) /
                                  static_cast<double>(sharers));
  }
  const std::vector<double> budgets = ranks.allgather(budget);
  return std::max(*std::min_element(budgets.begin(), budgets.end()), 0.0);
}

}  // namespace strew::detail
