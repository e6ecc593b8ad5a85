#pragma once

#include <cstdint>
#include <string>

namespace strew::detail {

/// The bytes of host memory that this process may use: the machine's, or less if its control group
/// or a resource limit says so.
std::int64_t host_memory_limit();

/// Formats a size, such as "1.5 GiB".
std::string size_text(double bytes);

}  // namespace strew::detail
