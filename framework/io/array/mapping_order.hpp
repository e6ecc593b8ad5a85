#pragma once

#include "framework/io/array/virtual_sources.hpp"

namespace strew::detail {

/// Puts the mappings of each source together, so that it is opened and unpacked once. If some may
/// overlap, their order decides the values, and stays.
void group_by_source(std::vector<VirtualMapping>& mappings);

}  // namespace strew::detail
