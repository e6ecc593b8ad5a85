#pragma once

// A checkpoint's HDF5 metadata. A damaged file can make HDF5 crash or hang, so a child process
// reads it. The values are then read as raw bytes, and verified by their checksums.

#include <filesystem>
#include <map>
#include <string>

namespace strew::detail {

/// The root attribute that holds the CheckpointRecord.
inline constexpr const char* checkpoint_attribute = "checkpoint";

struct CheckpointIndex {
  /// Call it before MPI_Init if possible, as some interconnects do not support fork. Throws
  /// ResourceError.
  static CheckpointIndex of(const std::filesystem::path& path);

  /// Whether the file is still the one that was read.
  [[nodiscard]] bool is_current(const std::filesystem::path& path) const;

  std::filesystem::file_time_type written{};
  std::string fault{};  ///< why it cannot be read, if so
  std::string record{};
  std::map<std::string, std::int64_t> offsets{};  ///< of each dataset's values, by its name
};

}  // namespace strew::detail
