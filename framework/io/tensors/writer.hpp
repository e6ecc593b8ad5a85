#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "framework/io/files/raw_result.hpp"
#include "ops/mpi/ranks.hpp"

namespace strew::detail {

/// The root attribute `strew_format` of every output file.
inline constexpr int output_format_version = 1;

using Attributes = std::map<std::string, std::string>;

/// An HDF5 file, which all ranks write together. Failures throw ResourceError.
class OutputFile {
 public:
  /// `update` and `share` open an existing file, on one rank, and leave its attributes alone.
  /// `share` is for a file that the program has open too.
  enum class Mode : std::uint8_t { create, update, share };

  /// Error messages name the file as `shown_as`.
  OutputFile(Ranks& ranks, std::filesystem::path path, std::filesystem::path shown_as,
             Mode mode = Mode::create);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// Stores a dataset, of which this rank has the rows from `first_row` on, in any layout and
  /// memory. A `/` in the name makes a group. The checksum that it returns is of those rows.
  RawResult write(const Runtime& runtime, const std::string& name, const Shape& shape,
                  const ConstTensor& rows, int64_t first_row = 0);

  /// Replaces any dataset of the new name.
  void rename(const std::string& name, const std::string& new_name);

  /// The root group gets the first rank's attributes.
  void close(const Attributes& attributes = {});

 private:
  void require(bool has_worked) const;

  Ranks& ranks_;
  std::filesystem::path path_;
  std::filesystem::path shown_as_;
  Mode mode_;
  int error_ = 0;  ///< the errno of a failed write
  std::int64_t file_ = -1;
};

}  // namespace strew::detail
