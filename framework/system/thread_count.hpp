#pragma once

#include <iosfwd>
#include <string>
#include <vector>

namespace strew::detail {

/// Call it before Kokkos starts. Turns off OpenMP's dynamic teams, and returns the arguments with
/// the thread count capped at what OpenMP and Kokkos allow, with a warning if that lowers it.
/// Throws ArgumentError unless the count is a positive integer.
std::vector<std::string> with_possible_thread_count(std::vector<std::string> arguments,
                                                    std::ostream& warnings);

}  // namespace strew::detail
