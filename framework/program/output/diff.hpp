#pragma once

#include <iosfwd>

#include "framework/io/tensors/compare.hpp"
#include "framework/program/report/report.hpp"

namespace strew::detail {

struct DiffRequest {
  std::string result;  ///< FILE or FILE:/PATH
  std::string expected;
  std::optional<Tolerance> tolerance;
  std::string junit{};
  bool overwrites = false;
};

/// `strew diff`. It holds one block of each dataset at a time.
ExitCode diff_places(const DiffRequest& request, std::ostream& log, std::ostream& errors);

}  // namespace strew::detail
