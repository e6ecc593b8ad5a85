#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "framework/core/errors.hpp"
#include "framework/core/window.hpp"
#include "framework/io/packing.hpp"

namespace strew::detail {

class Ranks;

/// An object in an HDF5 file.
struct DatasetSource {
  std::filesystem::path file;
  std::string dataset;
  /// A reference to the group of `file` that holds it, or 0. It spares following a long path.
  std::uint64_t group = 0;
  std::string field{};  ///< the member to read, if it holds records

  /// FILE:/DATASET. Without the second part, `dataset` is empty.
  static DatasetSource parse(const std::string& name) {
    const std::size_t colon = name.rfind(":/");
    if (colon == std::string::npos || colon == 0) return {name, ""};
    return {name.substr(0, colon), name.substr(colon + 1)};
  }
  [[nodiscard]] std::string name() const {
    return file.string() + ':' + dataset + (field.empty() ? "" : " (field " + field + ')');
  }

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the 0 of a generated comparison
  auto operator<=>(const DatasetSource&) const = default;
};

/// Its message starts with the name of the dataset.
class DatasetError : public DataError {
 public:
  enum class Kind : std::uint8_t { unreadable, absent, not_numeric };

  DatasetError(const DatasetSource& source, const std::string& cause, Kind kind = Kind::unreadable)
      : DataError(source.name() + ": " + cause), kind_(kind), cause_at_(source.name().size() + 2) {}

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] const char* cause() const { return what() + cause_at_; }

 private:
  Kind kind_;
  std::size_t cause_at_;
};

/// An open dataset, as its writer meant it, that has passed every check that needs no reading of
/// its values. Failures throw DatasetError.
class Dataset {
 public:
  /// How many elements to read at a time from a dataset that may not fit in memory.
  static constexpr int64_t block_elements = int64_t{1} << 22;

  explicit Dataset(const DatasetSource& source);

  [[nodiscard]] const DatasetSource& source() const;
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] const Shape& shape() const;

  /// The files that hold its values. With links or a virtual dataset, there are several.
  [[nodiscard]] const std::vector<std::filesystem::path>& files() const;

  /// Such as "chunks [64, 8], shuffle, deflate".
  [[nodiscard]] std::string storage() const;

  /// It has no dimensions if the dataset is not stored in chunks.
  [[nodiscard]] Shape chunk() const;

  /// The values that `read` gives are not decoded.
  [[nodiscard]] const Packing& packing() const;

  /// What its reader should be told, if anything.
  [[nodiscard]] const std::string& warning() const;

  /// Reads just the box, into host memory. With `keeps_strides`, its elements lie as far apart as
  /// in the whole dataset.
  [[nodiscard]] ConstTensor read(const Box& box, bool keeps_strides = false) const;
  [[nodiscard]] ConstTensor read(const Window& window) const;

 private:
  struct Open;

  std::shared_ptr<const Open> open_;
};

/// Values that were read from the dataset, decoded if `decodes` is true. It adds to `warnings` what
/// the user should know, as when `decodes` is unset and would matter on some rank.
ConstTensor values_of(const Dataset& dataset, const ConstTensor& stored,
                      std::optional<bool> decodes, Ranks& ranks, std::set<std::string>& warnings);

/// The named file and, if the dataset can be opened, those that hold its values.
std::vector<std::filesystem::path> backing_files(const DatasetSource& source);

}  // namespace strew::detail
