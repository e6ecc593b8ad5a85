#pragma once

#include <cstdint>

namespace strew::detail {

/// The bytes of host memory that this process may use: the machine's, or less if its control group
/// or a resource limit says so.
std::int64_t host_memory_limit();

}  // namespace strew::detail
