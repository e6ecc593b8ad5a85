#pragma once

// A result as plain bytes in a file. Those stay readable when a kill or a full disk has ruined
// the HDF5 structure around them.

#include <filesystem>
#include <optional>

#include "ops/core/window.hpp"

namespace strew::detail {

struct RawResult {
  std::filesystem::path file;
  int64_t offset = 0;
  DType dtype = DType::float32;
  Shape shape{};
  std::uint64_t checksum = 0;

  [[nodiscard]] int64_t bytes() const { return element_count(shape) * size_of(dtype); }
};

/// The checksum of packed host elements that start at `position` of a result. The checksums of a
/// result's parts add up to that of the whole, however it is cut.
std::uint64_t checksum_of(const ConstTensor& elements, int64_t position);

/// The checksum of some rows as they are in the file; nothing if they cannot be read.
std::optional<std::uint64_t> checksum_in_file(const RawResult& result, const RowRange& rows);

/// Reads consecutive elements into host memory. Throws DataError.
Tensor read_block(const RawResult& result, const Window& block);

/// Frees the result's disk space by punching a hole, where the file system supports that.
void release_space(const RawResult& result);

}  // namespace strew::detail
