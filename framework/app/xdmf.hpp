#pragma once

// The XDMF description by which ParaView reads fields from HDF5 files.

#include "framework/app/field_file.hpp"

namespace strew::detail {

struct Snapshot {
  std::optional<double> time;  ///< none for a result that is no part of a series
  std::vector<StoredField> fields;

  bool operator==(const Snapshot&) const = default;
};

/// `file_name` gives the name of a snapshot's file, which lies beside the description. Fields that
/// fit neither the points nor the cells are left out. Throws ArgumentError if the mesh is missing.
std::string xdmf_text(app::MeshKind mesh, const std::vector<Snapshot>& snapshots,
                      const std::function<std::string(std::size_t)>& file_name);

}  // namespace strew::detail
