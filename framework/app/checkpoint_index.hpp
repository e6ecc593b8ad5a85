#pragma once

// What HDF5 must be asked about a checkpoint. A damaged file can make it crash or spin, so a child
// process asks. The values are then read as plain bytes, which have checksums.

#include <filesystem>
#include <map>
#include <string>

namespace strew::detail {

/// The root attribute that holds the CheckpointRecord.
inline constexpr const char* checkpoint_attribute = "checkpoint";

struct CheckpointIndex {
  /// Call it before MPI starts where that can be done, as some networks do not bear a fork. Throws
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
