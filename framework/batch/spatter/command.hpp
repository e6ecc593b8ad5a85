#pragma once

#include <iosfwd>

#include "framework/batch/spatter/trace.hpp"
#include "framework/program/report/report.hpp"
#include "strew/context.hpp"

namespace strew::detail {

struct SpatterRequest {
  std::string file;
  std::int64_t max_elements = std::int64_t{1} << 31;
  std::int64_t max_bytes = 0;  ///< 0 for half of the host's memory
  double seconds = 1;
};

/// Checks and times each trace, and prints a line for it.
ExitCode replay_traces(Context& context, const std::vector<Trace>& traces,
                       const SpatterRequest& request, std::ostream& log, std::ostream& errors);

}  // namespace strew::detail
