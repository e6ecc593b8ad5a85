#pragma once

// Datasets of text and of records, which strew can show but not compute with.

#include <optional>

#include "framework/io/dataset/dataset.hpp"

namespace strew::detail {

/// Its kind and shape, and its members or its first `shown` strings. Nothing for any other object.
std::optional<std::string> description_of_text_or_records(const DatasetSource& source, int shown);

}  // namespace strew::detail
