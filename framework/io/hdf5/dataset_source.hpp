#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "ops/core/errors.hpp"

namespace strew::detail {

/// An object in an HDF5 file.
struct DatasetSource {
  std::filesystem::path file;
  std::string dataset;
  /// An object reference to its group in `file`, or 0. It saves resolving a long path.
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

/// The members of a dataset of records, as `field` names them; none for any other object.
std::set<std::string> fields_of(const DatasetSource& source);

}  // namespace strew::detail
