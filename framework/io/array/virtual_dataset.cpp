#include "framework/io/array/virtual_dataset.hpp"

#include <algorithm>

#include "framework/io/array/mapping_order.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

/// Large, as each tile costs a pass over the mappings and may decompress a source's chunk again.
constexpr int64_t reshaped_cell_bytes = int64_t{64} << 20;

Handle selection_in(const Shape& extents, const MappedPart& part) {
  if (part.hyperslab) return space_with(extents, *part.hyperslab);
  Handle space = space_of(extents);
  H5Sselect_copy(*space, **part.irregular);
  return space;
}

/// Maps the runs of a transfer from coordinates in `filled` to those in `taken`.
std::vector<AxisRun> mapped_to_source(const std::vector<AxisRun>& runs, const AxisSelection& filled,
                                      const AxisSelection& taken) {
  std::vector<AxisRun> mapped;
  for (const AxisRun& map : paired(filled, taken)) {
    for (const AxisRun& run : runs) {
      if (const auto common = through(map, run)) mapped.push_back(*common);
    }
  }
  return mapped;
}

/// The part of a transfer that a mapping serves, as a transfer from its source.
std::optional<ArrayTransfer> from_source(const ArrayTransfer& transfer,
                                         const RegularSelection& filled,
                                         const RegularSelection& taken) {
  ArrayTransfer part{{}, transfer.element_bytes, transfer.base};
  for (const AxisSelection& axis : taken) part.axes.push_back({{axis.start, 1, 0, 0, 1}});
  std::size_t source_dim = 0;
  for (std::size_t dim = 0; dim < filled.size(); ++dim) {
    const bool is_single = filled[dim].size == 1;  // it has no counterpart in the source
    while (!is_single && taken[source_dim].size == 1) ++source_dim;
    auto runs = mapped_to_source(transfer.axes[dim], filled[dim],
                                 is_single ? filled[dim] : taken[source_dim]);
    if (runs.empty()) return std::nullopt;
    if (is_single) {
      part.base += runs.front().to;
    } else {
      part.axes[source_dim++] = std::move(runs);
    }
  }
  return part;
}

}  // namespace

VirtualDataset::VirtualDataset(const DatasetSource& name, hid_t dataset, hid_t properties,
                               int nesting)
    : name_(name),
      properties_(properties),
      nesting_(nesting),
      layout_(virtual_layout(name, dataset, properties, nesting)) {
  group_by_source(layout_.mappings);
}

const StoredArray& VirtualDataset::open(const DatasetSource& source) const {
  if (!open_source_ || open_source_->source() != source)
    return open_source_.emplace(source, nesting_ + 1);
  return *open_source_;
}

void VirtualDataset::read(const ArrayTransfer& transfer, hid_t in_memory) const {
  std::vector<std::byte> unmapped(static_cast<std::size_t>(transfer.element_bytes));
  H5Pget_fill_value(properties_, in_memory, unmapped.data());
  const auto& mappings = layout_.mappings;
  if (std::all_of(mappings.begin(), mappings.end(), std::mem_fn(&VirtualMapping::keeps_shape))) {
    transfer.fill(unmapped.data());
    for (const VirtualMapping& mapping : mappings) read_keeping_shape(mapping, transfer, in_memory);
    return;
  }
  const Shape cell = cell_of(layout_.extents, transfer.element_bytes, reshaped_cell_bytes);
  transfer_in_tiles(transfer, cell, [&](const Box& tile, std::byte* to) {
    const ArrayTransfer dense = ArrayTransfer::of_tile(tile, transfer.element_bytes, to);
    dense.fill(unmapped.data());
    for (const VirtualMapping& mapping : mappings) {
      if (mapping.keeps_shape()) {
        read_keeping_shape(mapping, dense, in_memory);
      } else {
        read_reshaping(mapping, tile, in_memory, to);
      }
    }
  });
}

void VirtualDataset::read_keeping_shape(const VirtualMapping& mapping,
                                        const ArrayTransfer& transfer, hid_t in_memory) const {
  if (const auto part = from_source(transfer, mapping.filled.hyperslab.value(),
                                    mapping.taken.hyperslab.value())) {
    open(mapping.source).read(*part, in_memory);
  }
}

void VirtualDataset::read_reshaping(const VirtualMapping& mapping, const Box& tile, hid_t in_memory,
                                    std::byte* to) const {
  const auto require = [&](bool has_worked) {
    if (!has_worked) throw DatasetError(name_, text("cannot read it: ", hdf5_cause()));
  };
  const Handle filled = selection_in(layout_.extents, mapping.filled);
  const Handle wanted = space_with(layout_.extents, tile);
  const Handle in_tile(H5Sselect_project_intersection(*wanted, *space_of(tile.count), *filled));
  require(static_cast<bool>(in_tile));
  const hssize_t count = H5Sget_select_npoints(*in_tile);
  if (count <= 0) return;
  std::vector<std::byte> values(static_cast<std::size_t>(count) * H5Tget_size(in_memory));
  const StoredArray& source = open(mapping.source);
  const Handle in_source(H5Sselect_project_intersection(
      *filled, *selection_in(source.extents(), mapping.taken), *wanted));
  require(static_cast<bool>(in_source));
  source.read(*in_source, in_memory, values.data());
  const auto give_all = [](const void** data, std::size_t* bytes, void* all) -> herr_t {
    *data = static_cast<decltype(values)*>(all)->data();
    *bytes = static_cast<decltype(values)*>(all)->size();
    return 0;
  };
  require(H5Dscatter(give_all, &values, in_memory, *in_tile, to) >= 0);
}

}  // namespace strew::detail
