#pragma once

#include <filesystem>
#include <string>

#include "strew/error.hpp"
#include "strew/tensor.hpp"

namespace strew::detail {

/// A file or dataset that is missing or cannot be read.
class DataError : public Error {
 public:
  using Error::Error;
};

/// A whole dataset, row-major, in host memory.
Tensor read_dataset(const std::filesystem::path& file, const std::string& dataset);

}  // namespace strew::detail
