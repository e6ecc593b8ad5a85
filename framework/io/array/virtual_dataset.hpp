#pragma once

#include "framework/io/array/stored_array.hpp"
#include "framework/io/array/virtual_sources.hpp"

namespace strew::detail {

/// Reads a virtual dataset from its sources. HDF5's own reading keeps every source open, takes
/// quadratic time on interleaved ones, and gives fill values for one that it cannot open.
class VirtualDataset {
 public:
  /// `properties` must outlive it.
  VirtualDataset(const DatasetSource& name, hid_t dataset, hid_t properties, int nesting);

  [[nodiscard]] const VirtualLayout& layout() const { return layout_; }
  void read(const ArrayTransfer& transfer, hid_t in_memory) const;

 private:
  const StoredArray& open(const DatasetSource& source) const;
  void read_keeping_shape(const VirtualMapping& mapping, const ArrayTransfer& transfer,
                          hid_t in_memory) const;
  void read_reshaping(const VirtualMapping& mapping, const Box& tile, hid_t in_memory,
                      std::byte* to) const;

  DatasetSource name_;
  hid_t properties_;
  int nesting_;
  VirtualLayout layout_;
  mutable std::optional<StoredArray> open_source_;
};

}  // namespace strew::detail
