#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "framework/io/packing.hpp"
#include "ops/core/errors.hpp"
#include "ops/core/window.hpp"

namespace strew::detail {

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
  [[nodiscard]] DType dtype(Decoding decoding = Decoding::stored) const;
  [[nodiscard]] const Shape& shape() const;

  /// The files that hold its values. With links or a virtual dataset, there are several.
  [[nodiscard]] const std::vector<std::filesystem::path>& files() const;

  /// Such as "chunks [64, 8], shuffle, deflate".
  [[nodiscard]] std::string storage() const;

  /// It has no dimensions if the dataset is not stored in chunks.
  [[nodiscard]] Shape chunk() const;

  [[nodiscard]] const Packing& packing() const;

  /// Whether its floats need a wider type than the standard one of their size.
  [[nodiscard]] bool is_widened() const;

  /// Where its values start in its file, if they lie there as they would in memory.
  [[nodiscard]] std::optional<int64_t> offset_in_file() const;

  /// Whether the usual decoding changes any value, or finds one missing, in a window or anywhere.
  [[nodiscard]] bool needs_decoding(const Window& window) const;
  [[nodiscard]] bool needs_decoding() const;

  /// Which values of a window are missing, as bools.
  [[nodiscard]] ConstTensor missing_in(const Window& window) const;

  /// Reads just the box, into host memory. With `keeps_strides`, its elements lie as far apart as
  /// in the whole dataset.
  [[nodiscard]] ConstTensor read(const Box& box, Decoding decoding,
                                 bool keeps_strides = false) const;
  [[nodiscard]] ConstTensor read(const Window& window, Decoding decoding = Decoding::stored) const;

 private:
  struct Open;

  [[nodiscard]] Tensor read_stored(const Box& box, bool keeps_strides) const;

  std::shared_ptr<const Open> open_;
};

/// The members of a dataset of records, as `field` names them; none for any other object.
std::set<std::string> fields_of(const DatasetSource& source);

/// Whether the path is below /PartTypeN, and the file's Gadget header counts no particles of type
/// N.
bool gadget_counts_none(const DatasetSource& source);

/// The named file and, if the dataset can be opened, those that hold its values.
std::vector<std::filesystem::path> backing_files(const DatasetSource& source);

}  // namespace strew::detail
