#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "strew/tensor.hpp"

namespace strew::detail {

/// The root attribute `strew_format` of every output file.
inline constexpr int output_format_version = 1;

/// An HDF5 file that is written under a name of its own, and appears only when it is whole.
/// Failures throw ResourceError.
class OutputFile {
 public:
  /// Starts a file in the folder of `near`.
  explicit OutputFile(const std::filesystem::path& near);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Removes the file, unless it was published.
  ~OutputFile();

  /// Stores a host tensor; a `/` in the name makes a group.
  void write(const std::string& name, const ConstTensor& tensor);

  /// Closes the file, flushes it to disk, and gives it its final name in one step.
  void publish(const std::filesystem::path& path);

 private:
  [[noreturn]] void fail(const std::string& cause) const;

  std::filesystem::path near_;
  std::filesystem::path temporary_;
  std::int64_t file_ = -1;
};

}  // namespace strew::detail
