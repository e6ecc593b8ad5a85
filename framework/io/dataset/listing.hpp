#pragma once

#include <map>
#include <set>

#include "framework/io/dataset/dataset.hpp"

namespace strew::detail {

inline constexpr int max_group_depth = 32'768;

/// Datasets and broken links by their path below a group, which starts with '/'.
using Listing = std::map<std::string, DatasetSource>;

/// For a dataset it has the one path "". External links are followed. Throws DatasetError.
Listing datasets_below(const DatasetSource& place);

/// The object at a path below a group.
DatasetSource below(const DatasetSource& place, const std::string& path);

/// A text attribute of a file; empty if it has none such. Throws DatasetError.
std::string root_attribute(const std::filesystem::path& file, const char* name);

/// Which of the names are root attributes of a file; nothing if HDF5 cannot open it. It reads no
/// values.
std::optional<std::set<std::string>> root_attributes_among(
    const std::filesystem::path& file, std::initializer_list<const char*> names);

}  // namespace strew::detail
