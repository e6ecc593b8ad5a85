#include "framework/batch/step/memory_guard.hpp"

#include "framework/core/errors.hpp"
#include "framework/system/memory_limit.hpp"

namespace strew::detail {

void refuse_what_cannot_fit(Ranks& ranks, double bytes) {
  struct Need {
    MemoryLimits limits;
    double bytes;
  };
  static const MemoryLimits limits = host_memory_limits();
  const std::vector<Need> needs = ranks.allgather(Need{limits, bytes});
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

}  // namespace strew::detail
