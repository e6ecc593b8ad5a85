#pragma once

#include "framework/io/array/transfer.hpp"
#include "framework/io/hdf5/hdf5.hpp"

namespace strew::detail {

class VirtualDataset;

/// A numeric dataset as HDF5 stores it, before its writer's conventions apply. Failures throw
/// DatasetError.
class StoredArray {
 public:
  /// `nesting` counts the virtual datasets through which this one is reached.
  explicit StoredArray(DatasetSource source, int nesting = 0);

  [[nodiscard]] const DatasetSource& source() const { return source_; }
  [[nodiscard]] hid_t dataset() const { return *dataset_; }
  [[nodiscard]] bool is_virtual() const { return virtual_ != nullptr; }
  [[nodiscard]] const ElementType& type() const { return type_; }

  /// Whether its floats need a wider type than the standard one of their size.
  [[nodiscard]] bool is_widened() const;

  /// The extents of the dataspace, without the dimensions of an HDF5 array type.
  [[nodiscard]] const Shape& extents() const { return extents_; }
  [[nodiscard]] const std::vector<std::filesystem::path>& files() const { return files_; }
  [[nodiscard]] std::string storage() const;
  [[nodiscard]] Shape chunk() const;

  /// One element, as `type()` has it in memory; nothing if the writer set no fill value.
  [[nodiscard]] std::optional<std::vector<std::byte>> fill_value() const;

  /// Converts to the type `in_memory`.
  void read(const ArrayTransfer& transfer, hid_t in_memory) const;

  /// The same for any selection, whose elements are stored one after another.
  void read(hid_t selection, hid_t in_memory, std::byte* to) const;

 private:
  void read_tile(const Box& tile, hid_t in_memory, std::byte* to) const;

  DatasetSource source_;
  std::vector<std::filesystem::path> files_;
  Handle dataset_;
  Handle properties_;
  ElementType type_;
  Shape extents_;
  std::vector<std::byte> constant_;  ///< the value, if it is an openPMD constant
  bool is_all_written_ = false;
  std::shared_ptr<const VirtualDataset> virtual_;
};

}  // namespace strew::detail
