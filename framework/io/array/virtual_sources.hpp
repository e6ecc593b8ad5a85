#pragma once

// Finding and checking the sources of a virtual dataset.

#include <set>

#include "framework/io/array/dataspace.hpp"

namespace strew::detail {

/// The elements on one side of a mapping: a hyperslab, or else any selection in a dataspace.
struct MappedPart {
  std::optional<RegularSelection> hyperslab;
  std::shared_ptr<const Handle> irregular{};
};

/// Maps the selection `taken` of a source to `filled` of the virtual dataset, in row-major order.
struct VirtualMapping {
  DatasetSource source;
  MappedPart taken;
  MappedPart filled;

  /// Whether both parts are hyperslabs of one shape, apart from dimensions of size 1.
  [[nodiscard]] bool keeps_shape() const;
};

struct VirtualLayout {
  Shape extents;
  std::vector<VirtualMapping> mappings;  ///< none is empty or unlimited; the later ones win
  std::set<std::filesystem::path> files;
};

/// Throws DatasetError if a source is gone, too short or unreadable: HDF5 would read fill values
/// there, and report nothing. `nesting` is as for StoredArray.
VirtualLayout virtual_layout(const DatasetSource& name, hid_t dataset, hid_t properties,
                             int nesting);

}  // namespace strew::detail
