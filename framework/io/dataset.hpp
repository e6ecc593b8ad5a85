#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "framework/core/errors.hpp"
#include "framework/core/window.hpp"

namespace strew::detail {

/// An object in an HDF5 file.
struct DatasetSource {
  std::filesystem::path file;
  std::string dataset;

  /// FILE:/DATASET. Without the second part, `dataset` is empty.
  static DatasetSource parse(const std::string& name);
  [[nodiscard]] std::string name() const { return file.string() + ':' + dataset; }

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

/// An open dataset that has passed every check that needs no reading of its values. Failures throw
/// DatasetError.
class Dataset {
 public:
  /// How many elements to read at a time from a dataset that may not fit in memory.
  static constexpr int64_t block_elements = int64_t{1} << 22;

  explicit Dataset(DatasetSource source);

  [[nodiscard]] DType dtype() const;
  [[nodiscard]] const Shape& shape() const { return shape_; }

  /// The files that hold its values. With links or a virtual dataset, there are several.
  [[nodiscard]] const std::vector<std::filesystem::path>& files() const { return files_; }

  /// Such as "chunks [64, 8], shuffle, deflate".
  [[nodiscard]] std::string storage() const;

  /// Reads just the box, into host memory. With `keeps_strides`, its elements lie as far apart as
  /// in the whole dataset.
  [[nodiscard]] ConstTensor read(const Box& box, bool keeps_strides = false) const;
  [[nodiscard]] ConstTensor read(const Window& window) const;

 private:
  struct Open;

  void transfer(const Box& box, const Tensor& to, bool keeps_strides) const;

  DatasetSource source_;
  std::shared_ptr<const Open> open_;
  Shape shape_;
  std::vector<std::filesystem::path> files_;
};

/// The named file and, if the dataset can be opened, those that hold its values.
std::vector<std::filesystem::path> backing_files(const DatasetSource& source);

}  // namespace strew::detail
