#include "framework/io/dataset.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "framework/core/host_tensor.hpp"
#include "framework/core/memory.hpp"
#include "framework/core/text.hpp"
#include "framework/io/hdf5.hpp"
#include "framework/io/virtual_sources.hpp"

namespace strew::detail {

struct Dataset::Open {
  Handle dataset;
  ElementType type;
  int rank;  ///< of the dataspace; an array type adds dimensions to it
};

namespace {

using Kind = DatasetError::Kind;

struct Filter {
  H5Z_filter_t id;
  std::string name;
};

std::vector<Filter> filters_of(hid_t properties) {
  std::vector<Filter> filters;
  for (int i = 0; i < H5Pget_nfilters(properties); ++i) {
    std::array<char, 64> name{};
    std::size_t settings = 0;
    const H5Z_filter_t id = H5Pget_filter2(properties, static_cast<unsigned>(i), nullptr, &settings,
                                           nullptr, name.size(), name.data(), nullptr);
    filters.push_back({id, name.front() != '\0' ? name.data() : "unnamed"});
  }
  return filters;
}

void require_filters(const DatasetSource& source, hid_t dataset, hid_t properties) {
  for (const Filter& filter : filters_of(properties)) {
    if (H5Zfilter_avail(filter.id) > 0 || H5Dget_storage_size(dataset) == 0) continue;
    throw DatasetError(source, text("it needs the filter ", filter.name, " (number ", filter.id,
                                    "), which is missing; set HDF5_PLUGIN_PATH to its folder"));
  }
}

Shape shape_of(const DatasetSource& source, const Extents& extents) {
  Shape shape;
  try {
    for (const hsize_t extent : extents) shape.push_back(static_cast<int64_t>(extent));
    element_count(shape);
  } catch (const ArgumentError& error) {
    throw DatasetError(source, error.what());
  }
  return shape;
}

/// A dataspace of the first `rank` dimensions of `whole`, with the box selected.
Handle space_with(const Extents& whole, const Box& box, int rank) {
  Handle space(H5Screate_simple(rank, whole.data(), nullptr));
  if (rank > 0) {
    H5Sselect_hyperslab(*space, H5S_SELECT_SET, extents_of(box.start).data(),
                        extents_of(box.step).data(), extents_of(box.count).data(), nullptr);
  }
  return space;
}

/// Whether reading as float64 lost nothing: reads the values again as binary128, and compares.
bool are_exact(const ConstTensor& doubles, hid_t dataset, hid_t in_memory, hid_t in_file) {
  constexpr int64_t width = 16;
  const Handle quad = binary128_type();
  std::vector<std::byte> stored(static_cast<std::size_t>(doubles.size() * width));
  std::vector<std::byte> widened(stored.size());
  copy_bytes(widened.data(), doubles.data(), doubles.size() * bytes_of<double>);
  if (H5Dread(dataset, *quad, in_memory, in_file, H5P_DEFAULT, stored.data()) < 0 ||
      H5Tconvert(H5T_NATIVE_DOUBLE, *quad, static_cast<std::size_t>(doubles.size()), widened.data(),
                 nullptr, H5P_DEFAULT) < 0) {
    return false;
  }
  for (int64_t i = 0; i < doubles.size(); ++i) {
    if (std::isnan(static_cast<const double*>(doubles.data())[i])) continue;
    if (std::memcmp(stored.data() + i * width, widened.data() + i * width, width) != 0)
      return false;
  }
  return true;
}

}  // namespace

DatasetSource DatasetSource::parse(const std::string& name) {
  const std::size_t colon = name.rfind(":/");
  if (colon == std::string::npos || colon == 0) return {name, ""};
  return {name.substr(0, colon), name.substr(colon + 1)};
}

Dataset::Dataset(DatasetSource source) : source_(std::move(source)) {
  Handle dataset = open_object(source_, &files_);
  if (H5Iget_type(*dataset) != H5I_DATASET)
    throw DatasetError(source_, "it is a group or a type, not a dataset", Kind::absent);
  const Handle stored(H5Dget_type(*dataset));
  auto type = element_type(*stored);
  if (!type) {
    throw DatasetError(source_,
                       text("its elements are ", description_of_type(*stored),
                            ", which is not one of strew's types"),
                       Kind::not_numeric);
  }
  const Handle properties(H5Dget_create_plist(*dataset));
  files_.insert(files_.end(), {source_.file, file_of(*dataset)});
  if (H5Pget_layout(*properties) == H5D_VIRTUAL) {
    const auto sources = checked_virtual_sources(source_, *dataset);
    files_.insert(files_.end(), sources.begin(), sources.end());
  }
  Extents extents = extents_of_space(*Handle(H5Dget_space(*dataset)));
  const auto rank = static_cast<int>(extents.size());
  extents.insert(extents.end(), type->extents.begin(), type->extents.end());
  shape_ = shape_of(source_, extents);

  require_filters(source_, *dataset, *properties);
  if (H5Pget_external_count(*properties) > 0) {  // HDF5 reads zeros where such a file is short
    throw DatasetError(
        source_,
        "its values are in raw files, which is not supported; h5repack -l CONTI takes them in");
  }
  open_ = std::make_shared<Open>(Open{std::move(dataset), std::move(*type), rank});
}

DType Dataset::dtype() const { return open_->type.dtype; }

std::string Dataset::storage() const {
  const Handle properties(H5Dget_create_plist(*open_->dataset));
  const H5D_layout_t layout = H5Pget_layout(*properties);
  if (layout != H5D_CHUNKED) return layout == H5D_VIRTUAL ? "virtual" : "contiguous";
  Extents chunk(static_cast<std::size_t>(open_->rank));
  H5Pget_chunk(*properties, open_->rank, chunk.data());
  std::string description = text("chunks ", shape_of(source_, chunk));
  for (const Filter& filter : filters_of(*properties)) description += ", " + filter.name;
  return description;
}

ConstTensor Dataset::read(const Window& window) const {
  return window_within_box(shape_, window, read(bounding_box(shape_, window)));
}

ConstTensor Dataset::read(const Box& box, bool keeps_strides) const {
  if (element_count(box.count) == 0) return allocate("strew::dataset", dtype(), box.count);
  keeps_strides = keeps_strides && open_->type.extents.empty() && !open_->type.may_round;
  Box stored = box;  // HDF5 reads the arrays of an array type whole
  for (int dim = open_->rank; dim < shape_.rank(); ++dim) stored.count[dim] = shape_[dim];
  const Shape strides = keeps_strides ? strides_in(box, row_major_strides(at_least_1d(shape_)))
                                      : row_major_strides(stored.count);
  const Tensor tensor =
      allocate_like("strew::dataset", meta_tensor(dtype(), stored.count, strides), Memory::host);
  transfer(stored, tensor, keeps_strides);

  Window wanted{box.count, strides};
  for (int dim = open_->rank; dim < shape_.rank(); ++dim) {
    wanted.offset += box.start[dim] * strides[dim];
    wanted.strides[dim] *= box.step[dim];
  }
  return apply_window(tensor, wanted);
}

void Dataset::transfer(const Box& box, const Tensor& to, bool keeps_strides) const {
  const hid_t dataset = *open_->dataset;
  const hid_t type = *open_->type.in_memory;
  const int rank = open_->rank;
  const Handle in_file = space_with(extents_of(shape_), box, rank);
  const Shape origin = filled_shape(box.count.rank(), 0);
  const Handle in_memory =
      keeps_strides && !is_row_major(to)
          ? space_with(extents_of(shape_), {origin, box.step, box.count}, rank)
          : Handle(H5Screate_simple(rank, extents_of(box.count).data(), nullptr));
  // HDF5 may leave the parts that were never written untouched.
  H5Dfill(nullptr, type, to.data(), type, *in_memory);
  if (H5Dread(dataset, type, *in_memory, *in_file, H5P_DEFAULT, to.data()) < 0)
    throw DatasetError(source_, text("cannot read it: ", hdf5_cause()));
  if (open_->type.may_round && !are_exact(to, dataset, *in_memory, *in_file))
    throw DatasetError(source_, "its floats have more digits or range than float64 can hold");
  if (dtype() == DType::boolean) {
    auto* const bytes = static_cast<unsigned char*>(to.data());
    for_each_element(to, [&](int64_t /*position*/, int64_t at) { bytes[at] = bytes[at] != 0; });
  }
}

std::vector<std::filesystem::path> backing_files(const DatasetSource& source) {
  try {
    return Dataset(source).files();
  } catch (const DataError&) {
    return {source.file};
  }
}

}  // namespace strew::detail
