#pragma once

#include "framework/io/array/virtual_sources.hpp"

namespace strew::detail {

/// Sorts the mappings by source, so that each is opened and decompressed once. It does nothing if
/// some may overlap, because their order then decides the values.
void group_by_source(std::vector<VirtualMapping>& mappings);

}  // namespace strew::detail
