#include "framework/io/array/virtual_sources.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "framework/io/array/stored_array.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

namespace fs = std::filesystem;

constexpr int most_nesting = 8;

/// HDF5 ends a numbered (%b) series at its first missing source. strew looks this many numbers
/// further, to tell a missing file from the end.
constexpr int64_t longest_gap = 32;

/// In a name, %b stands for the number of a block, and %% for %.
std::string name_of_block(const std::string& pattern, int64_t block) {
  std::string name;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const bool is_escape = pattern[at] == '%' && at + 1 < pattern.size();
    if (is_escape && pattern[++at] == 'b') {
      name += std::to_string(block);
    } else {
      name += pattern[at];
    }
  }
  return name;
}

/// Finds a source file by searching the same folders as HDF5, in the same order. Unlike HDF5, it
/// expands ${ORIGIN} in every entry of the prefix list.
fs::path find_source(const fs::path& name, const fs::path& home) {
  if (name == ".") return home;
  std::error_code ignored;
  if (name.is_absolute() && exists(name, ignored)) return name;
  const fs::path beside = fs::absolute(home).parent_path();
  std::vector<fs::path> folders;
  const char* const prefixes = std::getenv("HDF5_VDS_PREFIX");
  std::istringstream list(prefixes != nullptr ? prefixes : "");
  for (std::string prefix; std::getline(list, prefix, ':');) {
    const std::string_view origin = "${ORIGIN}";
    if (prefix.starts_with(origin)) prefix.replace(0, origin.size(), beside.string() + '/');
    folders.emplace_back(prefix);
  }
  folders.insert(folders.end(), {beside, "", canonical(home, ignored).parent_path()});
  const fs::path relative = name.is_absolute() ? name.filename() : name;
  for (const fs::path& folder : folders) {
    if (exists(folder / relative, ignored)) return folder / relative;
  }
  return beside / name;
}

MappedPart part_of(Handle selection) {
  if (auto hyperslab = as_hyperslab(*selection)) return {std::move(hyperslab)};
  return {std::nullopt, std::make_shared<const Handle>(std::move(selection))};
}

bool is_everything(const MappedPart& part) {
  return part.irregular && H5Sget_select_type(**part.irregular) == H5S_SEL_ALL;
}

int64_t size_of_part(const MappedPart& part) {
  if (!part.hyperslab) return H5Sget_select_npoints(**part.irregular);
  int64_t size = 1;
  for (const AxisSelection& axis : *part.hyperslab) size *= axis.size;
  return size;
}

AxisSelection* unlimited_axis(MappedPart& part) {
  if (!part.hyperslab) return nullptr;
  for (AxisSelection& axis : *part.hyperslab) {
    if (axis.size == AxisSelection::unlimited) return &axis;
  }
  return nullptr;
}

class LayoutReader {
 public:
  LayoutReader(const DatasetSource& name, hid_t dataset, hid_t properties, int nesting)
      : name_(name), properties_(properties), nesting_(nesting), home_(file_of(dataset)) {
    std::size_t count = 0;
    H5Pget_virtual_count(properties, &count);
    // H5Dget_space would open all sources of unlimited mappings, and keep them open.
    const Handle space(count > 0 ? H5Pget_virtual_vspace(properties, 0) : H5Dget_space(dataset));
    layout_.extents = shape_of(name, extents_of_space(*space));
    needed_ = filled_shape(layout_.extents.rank(), 0);
    for (std::size_t mapping = 0; mapping < count; ++mapping) read_mapping(mapping);
  }

  /// An unlimited dimension is as long as its longest mapping. A shorter mapping is an error.
  VirtualLayout finish() && {
    for (const OpenEnd& end : open_ends_) layout_.extents[end.dim] = needed_[end.dim];
    for (const OpenEnd& end : open_ends_) {
      if (end.next < layout_.extents[end.dim]) refuse_short(end.source);
    }
    layout_.extents = shape_of(name_, extents_of(layout_.extents));
    return std::move(layout_);
  }

 private:
  /// Where an unlimited mapping would go on, and the source that it would need for that.
  struct OpenEnd {
    DatasetSource source;
    int dim;
    int64_t next;
  };

  [[nodiscard]] DatasetSource source_of(std::size_t mapping, int64_t block) const {
    const auto part = [&](const auto& get) {
      const auto pattern = hdf5_text(
          [&](char* buffer, std::size_t size) { return get(properties_, mapping, buffer, size); });
      return name_of_block(pattern, block);
    };
    return {find_source(part(H5Pget_virtual_filename), home_), part(H5Pget_virtual_dsetname), 0,
            name_.field};
  }

  const Shape& extents_of_source(const DatasetSource& source) {
    if (const auto known = extents_.find(source); known != extents_.end()) return known->second;
    try {
      const StoredArray opened(source, nesting_ + 1);
      layout_.files.insert(opened.files().begin(), opened.files().end());
      return extents_[source] = opened.extents();
    } catch (const DatasetError& error) {
      if (nesting_ > 0) throw;
      throw DatasetError(name_, text("it is virtual, and a source cannot be read: ", error.what()));
    }
  }

  [[noreturn]] void refuse_short(const DatasetSource& source) {
    throw DatasetError(name_,
                       text("it is virtual, and needs more of its source ", source.name(),
                            " than the shape ", extents_of_source(source), " that this has"));
  }

  /// The length of a numbered series, up to its last source and with any gaps.
  [[nodiscard]] int64_t series_length(std::size_t mapping) const {
    const bool has_many_files = source_of(mapping, 0).file != source_of(mapping, 1).file;
    const auto is_there = [&](const DatasetSource& source) {
      std::error_code ignored;
      if (!exists(source.file, ignored)) return false;
      return has_many_files || open_below(*open_file(source), source.dataset.c_str());
    };
    int64_t length = 1;
    for (int64_t block = 1; block <= length + longest_gap; ++block) {
      if (is_there(source_of(mapping, block))) length = block + 1;
    }
    return length;
  }

  void read_mapping(std::size_t index) {
    Handle filled(H5Pget_virtual_vspace(properties_, index));
    if (H5Sget_select_type(*filled) == H5S_SEL_NONE) return;
    VirtualMapping mapping{source_of(index, 0),
                           part_of(Handle(H5Pget_virtual_srcspace(properties_, index))),
                           part_of(std::move(filled))};
    if (is_everything(mapping.filled)) mapping.filled = {everything_in(layout_.extents)};
    AxisSelection* const growing = unlimited_axis(mapping.filled);
    if (growing == nullptr) return add(mapping);

    const auto dim = static_cast<int>(growing - mapping.filled.hyperslab.value().data());
    if (AxisSelection* const taken = unlimited_axis(mapping.taken)) {
      const Shape& extents = extents_of_source(mapping.source);
      const auto source_dim = static_cast<int>(taken - mapping.taken.hyperslab.value().data());
      if (source_dim >= extents.rank()) refuse_short(mapping.source);
      growing->size = taken->size = taken->size_within(extents[source_dim]);
      open_ends_.push_back({mapping.source, dim, growing->coordinate(growing->size)});
      return add(mapping);
    }
    growing->size = growing->block;
    const int64_t length = series_length(index);
    for (int64_t block = 1; block <= length; ++block) {
      add(mapping);
      mapping.source = source_of(index, block);
      growing->start += growing->stride;
    }
    open_ends_.push_back({mapping.source, dim, growing->start});
  }

  /// A mapping of a whole source does not record its shape, and the source may have grown since.
  void take_whole_source(VirtualMapping& mapping, Shape extents) {
    const int64_t wanted = size_of_part(mapping.filled);
    const int64_t present = element_count(extents);
    if (present < wanted) refuse_short(mapping.source);
    if (present > wanted) extents[0] = wanted / (present / extents[0]);
    mapping.taken = {everything_in(extents)};
    if (present == wanted || mapping.keeps_shape()) return;
    throw DatasetError(name_, text("it is virtual, and takes ", wanted,
                                   " elements as the whole of ", mapping.source.name(),
                                   ", which has the shape ", extents_of_source(mapping.source)));
  }

  [[nodiscard]] Shape ends_of(const MappedPart& part) const {
    Extents ends;
    if (part.hyperslab) {
      for (const AxisSelection& axis : *part.hyperslab)
        ends.push_back(static_cast<hsize_t>(axis.end()));
      return shape_of(name_, ends);
    }
    Box box = bounds_of(name_, **part.irregular);
    for (int dim = 0; dim < box.start.rank(); ++dim) box.count[dim] += box.start[dim];
    return box.count;
  }

  void add(VirtualMapping mapping) {
    const Shape& extents = extents_of_source(mapping.source);
    const Shape filled = ends_of(mapping.filled);
    if (element_count(filled) == 0) return;
    if (is_everything(mapping.taken)) take_whole_source(mapping, extents);
    const Shape taken = ends_of(mapping.taken);
    if (!std::equal(taken.begin(), taken.end(), extents.begin(), extents.end(), std::less_equal{}))
      refuse_short(mapping.source);
    for (int dim = 0; dim < needed_.rank(); ++dim) needed_[dim] = max(needed_[dim], filled[dim]);
    layout_.mappings.push_back(std::move(mapping));
  }

  const DatasetSource& name_;
  hid_t properties_;
  int nesting_;
  fs::path home_;
  VirtualLayout layout_;
  Shape needed_;  ///< the extents that hold all mappings so far
  std::vector<OpenEnd> open_ends_;
  std::map<DatasetSource, Shape> extents_;
};

}  // namespace

bool VirtualMapping::keeps_shape() const {
  const auto squeezed = [](const RegularSelection& hyperslab) {
    std::vector<int64_t> sizes;
    for (const AxisSelection& axis : hyperslab) {
      if (axis.size != 1) sizes.push_back(axis.size);
    }
    return sizes;
  };
  return taken.hyperslab && filled.hyperslab &&
         squeezed(*taken.hyperslab) == squeezed(*filled.hyperslab);
}

VirtualLayout virtual_layout(const DatasetSource& name, hid_t dataset, hid_t properties,
                             int nesting) {
  if (nesting >= most_nesting)
    throw DatasetError(name, "virtual datasets lead to one another in a circle, or too deeply");
  return LayoutReader(name, dataset, properties, nesting).finish();
}

}  // namespace strew::detail
