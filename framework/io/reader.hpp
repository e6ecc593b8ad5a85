#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "strew/error.hpp"
#include "strew/tensor.hpp"

namespace strew::detail {

/// A file or dataset that is missing or cannot be read.
class DataError : public Error {
 public:
  using Error::Error;
};

/// The file that really holds a dataset, which external links may make another one. Nothing if
/// the dataset cannot be opened.
std::optional<std::filesystem::path> home_of_dataset(const std::filesystem::path& file,
                                                     const std::string& dataset);

/// A whole dataset, row-major, in host memory.
Tensor read_dataset(const std::filesystem::path& file, const std::string& dataset);

}  // namespace strew::detail
