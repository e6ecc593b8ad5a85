#pragma once

#include <cstdint>

#include "strew/detail/standard.hpp"

namespace strew {

/// Where a tensor's data is. A context takes only operands that its kernels can reach.
enum class Memory : std::uint8_t {
  host,
  device,
  shared,  ///< any context takes it: managed or pinned memory, or an mdspan that names no space
};

}  // namespace strew
