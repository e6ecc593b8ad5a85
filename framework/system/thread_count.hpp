#pragma once

#include <iosfwd>
#include <string>
#include <vector>

namespace strew::detail {

/// For a program of strew's own, before Kokkos starts: makes OpenMP give Kokkos every thread that
/// it asks for, and returns the arguments with no more threads than can be had. Says so if that is
/// fewer. Throws ArgumentError for a count that is no positive number.
std::vector<std::string> with_possible_thread_count(std::vector<std::string> arguments,
                                                    std::ostream& warnings);

}  // namespace strew::detail
