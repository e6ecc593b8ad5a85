#include "framework/io/array/stored_array.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <map>

#include "framework/io/array/constant_component.hpp"
#include "framework/io/array/dataspace.hpp"
#include "framework/io/array/virtual_dataset.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

/// An unfiltered chunk that is larger is read in parts.
constexpr int64_t large_chunk_bytes = int64_t{1} << 20;

/// How much of an array is held in memory to pick an irregular selection from it.
constexpr int64_t slab_bytes = int64_t{64} << 20;

struct Filter {
  H5Z_filter_t id;
  std::string name;
};

/// A file holds a filter's name only if its writer had the plugin, and then often with a web
/// address.
std::string filter_name(H5Z_filter_t id, const std::string& stored) {
  static const std::map<H5Z_filter_t, const char*> registered{
      {305, "LZO"},   {307, "bzip2"},        {32000, "lzf"},   {32001, "Blosc"},
      {32004, "LZ4"}, {32008, "bitshuffle"}, {32013, "ZFP"},   {32015, "Zstandard"},
      {32017, "SZ"},  {32024, "SZ3"},        {32026, "Blosc2"}};
  if (const auto known = registered.find(id); known != registered.end()) return known->second;
  return stored.empty() ? "unnamed" : stored;
}

std::vector<Filter> filters_of(hid_t properties) {
  std::vector<Filter> filters;
  for (int i = 0; i < H5Pget_nfilters(properties); ++i) {
    std::array<char, 64> name{};
    std::size_t settings = 0;
    const H5Z_filter_t id = H5Pget_filter2(properties, static_cast<unsigned>(i), nullptr, &settings,
                                           nullptr, name.size(), name.data(), nullptr);
    filters.push_back({id, filter_name(id, name.data())});
  }
  return filters;
}

void require_filters(const DatasetSource& source, hid_t dataset, hid_t properties) {
  for (const Filter& filter : filters_of(properties)) {
    if (filter.name == "lzf") provide_lzf();
    if (H5Zfilter_avail(filter.id) > 0 || H5Dget_storage_size(dataset) == 0) continue;
    throw DatasetError(source, text("it needs the filter ", filter.name, " (number ", filter.id,
                                    "), which is missing; install its HDF5 plugin (the Python "
                                    "package hdf5plugin has the common ones), and set "
                                    "HDF5_PLUGIN_PATH to the plugin's folder"));
  }
}

ElementType numeric_type_of(const DatasetSource& source, hid_t dataset) {
  using Kind = DatasetError::Kind;
  if (is_constant_component(dataset)) return constant_component(source, dataset).type;
  if (H5Iget_type(dataset) != H5I_DATASET)
    throw DatasetError(source, "it is a group or a type, not a dataset", Kind::absent);
  const Handle stored(H5Dget_type(dataset));
  const bool has_field = !source.field.empty();
  if (auto type = has_field ? field_type(*stored, source.field) : element_type(*stored))
    return std::move(*type);
  if (const std::string members = members_of(*stored); !members.empty()) {
    throw DatasetError(source,
                       has_field ? "it has no such member of numbers; its members are " + members
                                 : text("its elements are records of ", members,
                                        "; { from = ..., field = NAME } reads one member"),
                       Kind::not_numeric);
  }
  if (has_field) throw DatasetError(source, "its elements are no records", Kind::not_numeric);
  throw DatasetError(source,
                     text("its elements are ", description_of_type(*stored),
                          ", which is not one of strew's types"),
                     Kind::not_numeric);
}

/// Whether reading as float64 loses nothing: reads the values as binary128 too, and compares.
bool fit_float64(hid_t dataset, hid_t packed_space, hid_t selection) {
  constexpr std::size_t width = 16;
  const auto count = static_cast<std::size_t>(H5Sget_select_npoints(selection));
  const Handle quad = binary128_type();
  std::vector<double> doubles(count);
  std::vector<std::byte> stored(count * width);
  std::vector<std::byte> widened(count * width);
  if (H5Dread(dataset, H5T_NATIVE_DOUBLE, packed_space, selection, H5P_DEFAULT, doubles.data()) < 0)
    return false;
  std::memcpy(widened.data(), doubles.data(), count * sizeof(double));
  if (H5Dread(dataset, *quad, packed_space, selection, H5P_DEFAULT, stored.data()) < 0 ||
      H5Tconvert(H5T_NATIVE_DOUBLE, *quad, count, widened.data(), nullptr, H5P_DEFAULT) < 0) {
    return false;
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (!std::isnan(doubles[i]) && std::memcmp(&stored[i * width], &widened[i * width], width) != 0)
      return false;
  }
  return true;
}

}  // namespace

StoredArray::StoredArray(DatasetSource source, int nesting)
    : source_(std::move(source)),
      // A source of a virtual dataset gets a chunk cache, as many mappings may read one chunk.
      dataset_(open_object(source_, &files_, nesting > 0)),
      properties_(H5Dget_create_plist(*dataset_)),
      type_(numeric_type_of(source_, *dataset_)) {
  files_.insert(files_.end(), {source_.file, file_of(*dataset_)});
  if (is_constant_component(*dataset_)) {
    ConstantComponent constant = constant_component(source_, *dataset_);
    extents_ = constant.shape;
    constant_ = std::move(constant.element);
    return;
  }
  if (H5Pget_layout(*properties_) == H5D_VIRTUAL) {
    virtual_ = std::make_shared<VirtualDataset>(source_, *dataset_, *properties_, nesting);
    extents_ = virtual_->layout().extents;
    files_.insert(files_.end(), virtual_->layout().files.begin(), virtual_->layout().files.end());
    return;
  }
  extents_ = shape_of(source_, extents_of_space(*Handle(H5Dget_space(*dataset_))));
  require_filters(source_, *dataset_, *properties_);
  is_all_written_ =
      H5Pget_layout(*properties_) == H5D_CONTIGUOUS && H5Dget_storage_size(*dataset_) > 0;
  if (H5Pget_external_count(*properties_) > 0) {  // HDF5 reads zeros where such a file is short
    throw DatasetError(
        source_,
        "its values are in raw files, which is not supported; h5repack -l CONTI takes them in");
  }
}

bool StoredArray::is_widened() const {
  const Handle stored(H5Dget_type(*dataset_));
  const std::size_t size = H5Tget_size(*stored);
  return H5Tget_class(*stored) == H5T_FLOAT && size > 1 &&
         std::bit_ceil(size) < H5Tget_size(*type_.in_memory);
}

Shape StoredArray::chunk() const {
  if (H5Pget_layout(*properties_) != H5D_CHUNKED) return {};
  Extents chunk = extents_of(extents_);
  H5Pget_chunk(*properties_, extents_.rank(), chunk.data());
  return shape_of(source_, chunk);
}

std::string StoredArray::storage() const {
  if (!constant_.empty()) return "constant";
  if (chunk().rank() == 0) return virtual_ ? "virtual" : "contiguous";
  std::string description = text("chunks ", chunk());
  for (const Filter& filter : filters_of(*properties_)) description += ", " + filter.name;
  return description;
}

std::optional<std::vector<std::byte>> StoredArray::fill_value() const {
  H5D_fill_value_t kind{};
  std::vector<std::byte> element(H5Tget_size(*type_.in_memory));
  if (H5Pfill_value_defined(*properties_, &kind) < 0 || kind != H5D_FILL_VALUE_USER_DEFINED ||
      H5Pget_fill_value(*properties_, *type_.in_memory, element.data()) < 0) {
    return std::nullopt;
  }
  return element;
}

void StoredArray::read(const ArrayTransfer& transfer, hid_t in_memory) const {
  if (virtual_) return virtual_->read(transfer, in_memory);
  if (!constant_.empty() && H5Tequal(in_memory, *type_.in_memory) > 0)
    return transfer.fill(constant_.data());
  Shape cell = chunk();
  if (cell.rank() == 0) {
    cell = cell_of(extents_, transfer.element_bytes);
  } else if (H5Pget_nfilters(*properties_) == 0 &&
             element_count(cell) > large_chunk_bytes / transfer.element_bytes) {
    cell = cell_of(cell, transfer.element_bytes);
  }
  transfer_in_tiles(transfer, cell,
                    [&](const Box& tile, std::byte* to) { read_tile(tile, in_memory, to); });
}

void StoredArray::read(hid_t selection, hid_t in_memory, std::byte* to) const {
  const Box bounds = bounds_of(source_, selection);
  const auto bytes = static_cast<int64_t>(H5Tget_size(in_memory));
  for_each_block(bounds.count, max(slab_bytes / bytes, 1), [&](const Window& block) {
    Box slab = bounds;
    const Shape corner = coordinates(bounds.count, block.offset);
    for (int dim = 0; dim < extents_.rank(); ++dim) {
      slab.start[dim] += corner[dim];
      slab.count[dim] = block.shape[dim];
    }
    const Handle part = part_within(slab, selection);
    const int64_t count = H5Sget_select_npoints(*part);
    if (count == 0) return;
    const Box box = bounds_of(source_, *part);
    std::vector<std::byte> around(static_cast<std::size_t>(element_count(box.count) * bytes));
    read(ArrayTransfer::of_tile(box, bytes, around.data()), in_memory);
    if (H5Dgather(*relative_to(box, *part), around.data(), in_memory,
                  static_cast<std::size_t>(count * bytes), to, nullptr, nullptr) < 0) {
      throw DatasetError(source_, text("cannot read it: ", hdf5_cause()));
    }
    to += count * bytes;
  });
}

void StoredArray::read_tile(const Box& tile, hid_t in_memory, std::byte* to) const {
  const Handle selection = space_with(extents_, tile);
  const Handle packed_space = space_of(tile.count);
  // HDF5 may leave the parts that were never written untouched.
  if (!is_all_written_)
    std::memset(to, 0,
                static_cast<std::size_t>(element_count(tile.count)) * H5Tget_size(in_memory));
  if (H5Dread(*dataset_, in_memory, *packed_space, *selection, H5P_DEFAULT, to) < 0)
    throw DatasetError(source_, text("cannot read it: ", hdf5_cause()));
  if (type_.may_round && !fit_float64(*dataset_, *packed_space, *selection))
    throw DatasetError(source_, "its floats have more digits or range than float64 can hold");
}

}  // namespace strew::detail
