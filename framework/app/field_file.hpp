#pragma once

// An HDF5 file of a program's fields, published by an atomic rename.

#include <optional>

#include "framework/io/tensors/writer.hpp"
#include "strew/app/fields.hpp"

namespace strew::detail {

struct StoredField {
  std::string name;
  DType dtype;
  Shape shape;
  std::uint64_t checksum = 0;

  bool operator==(const StoredField&) const = default;
};

/// A struct becomes a last dimension of bytes. Any other tensor stays as it is.
ConstTensor as_numbers(const ConstTensor& values);

/// Throws ArgumentError unless a file can have a dataset of this name beside those.
void check_field_name(const std::string& name, const std::vector<StoredField>& earlier);

/// This rank's rows within a distributed field. The constructor is collective.
struct FieldPart {
  FieldPart(Ranks& ranks, const app::NamedArray& field);

  /// The row-major position of the part's first element.
  [[nodiscard]] int64_t position() const;

  Shape whole;
  RowRange rows;
};

/// All members are collective, and throw ResourceError if they cannot write.
class FieldFile {
 public:
  /// Until it is whole, the file has a temporary name that is made from `stem`.
  FieldFile(Context& context, Ranks& ranks, const std::filesystem::path& stem,
            std::filesystem::path path);
  FieldFile(const FieldFile&) = delete;
  FieldFile& operator=(const FieldFile&) = delete;
  ~FieldFile();

  /// Throws ArgumentError if the ranks disagree about a field that all should have alike.
  void write(const app::NamedArray& field);

  /// Flushes the temporary file, and renames it.
  void publish(const Attributes& attributes);

  [[nodiscard]] const std::vector<StoredField>& fields() const { return fields_; }

 private:
  void remove_temporary() const;

  Context& context_;
  Ranks& ranks_;
  std::filesystem::path temporary_;
  std::filesystem::path path_;
  std::optional<OutputFile> file_;
  std::vector<StoredField> fields_;
};

}  // namespace strew::detail
