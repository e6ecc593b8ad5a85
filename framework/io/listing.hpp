#pragma once

#include "framework/io/dataset.hpp"

namespace strew::detail {

/// The paths of the datasets and broken links below a group, each starting with '/', in order. For
/// a dataset it is the one path "". External links are followed. Throws DatasetError.
std::vector<std::string> datasets_below(const DatasetSource& place);

/// The object at a path that `datasets_below(place)` returned.
DatasetSource below(const DatasetSource& place, const std::string& path);

}  // namespace strew::detail
