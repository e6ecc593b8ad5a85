#pragma once

#include <iosfwd>

#include "framework/batch/command/command_line.hpp"

namespace strew::detail {

/// `strew diff`. It holds one block of each dataset at a time.
ExitCode diff_places(const Request& request, std::ostream& log, std::ostream& errors);

}  // namespace strew::detail
