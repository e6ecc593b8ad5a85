#include "framework/io/netcdf.hpp"

#include <map>
#include <tuple>

#include "framework/io/attributes.hpp"
#include "framework/io/dataspace.hpp"

namespace strew::detail {
namespace {

/// The entries of an attribute that is a list, as `type` has them in memory.
template <class Entry>
std::vector<Entry> entries_of(hid_t object, const char* name, hid_t type) {
  if (!has_attribute(object, name)) return {};
  const Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
  const int64_t count = H5Sget_simple_extent_npoints(*Handle(H5Aget_space(*attribute)));
  std::vector<Entry> entries(static_cast<std::size_t>(max(count, 0)));
  if (H5Aread(*attribute, type, entries.data()) < 0) return {};
  return entries;
}

/// For each dimension, the dataset that stands for it; 0 if there is none.
std::vector<hobj_ref_t> dimensions_of(hid_t dataset) {
  std::vector<hobj_ref_t> dimensions;
  const Handle type(H5Tvlen_create(H5T_STD_REF_OBJ));
  for (const hvl_t& list : entries_of<hvl_t>(dataset, "DIMENSION_LIST", *type)) {
    dimensions.push_back(list.len > 0 ? *static_cast<const hobj_ref_t*>(list.p) : 0);
    H5free_memory(list.p);
  }
  if (dimensions.empty() && text_attribute(dataset, "CLASS") == "DIMENSION_SCALE")
    dimensions.push_back(reference_to(dataset));
  return dimensions;
}

bool is_record_dimension(hid_t dimension) {
  Extents most(H5S_MAX_RANK);
  H5Sget_simple_extent_dims(*Handle(H5Dget_space(dimension)), nullptr, most.data());
  return most.front() == H5S_UNLIMITED &&
         (is_bare_dimension(dimension) || has_attribute(dimension, "_Netcdf4Dimid") ||
          has_attribute(*Handle(H5Gopen2(dimension, "/", H5P_DEFAULT)), "_NCProperties"));
}

/// 0 if the dimension is not an unlimited one of netCDF.
hsize_t record_count(hid_t dimension) {
  if (H5Iget_type(dimension) != H5I_DATASET || !is_record_dimension(dimension)) return 0;
  const auto extent = [](hid_t dataset, std::size_t dim) -> hsize_t {
    if (H5Iget_type(dataset) != H5I_DATASET) return 0;
    const Extents extents = extents_of_space(*Handle(H5Dget_space(dataset)));
    return dim < extents.size() ? extents[dim] : 0;
  };
  struct Use {
    hobj_ref_t variable;
    unsigned dim;
  };
  const Handle type(H5Tcreate(H5T_COMPOUND, sizeof(Use)));
  H5Tinsert(*type, "dataset", offsetof(Use, variable), H5T_STD_REF_OBJ);
  H5Tinsert(*type, "dimension", offsetof(Use, dim), H5T_NATIVE_UINT);
  hsize_t count = is_bare_dimension(dimension) ? 0 : extent(dimension, 0);
  for (const Use& use : entries_of<Use>(dimension, "REFERENCE_LIST", *type))
    count = std::max(count, extent(*referred_to(dimension, use.variable), use.dim));
  return count;
}

/// Counting opens every variable, which would be quadratic if each of them did it.
hsize_t remembered_record_count(hid_t dataset, hobj_ref_t dimension) {
  namespace fs = std::filesystem;
  static thread_local std::map<std::tuple<fs::path, fs::file_time_type, hobj_ref_t>, hsize_t>
      counts;
  std::error_code ignored;
  const fs::path file = file_of(dataset);
  const auto [entry, is_new] =
      counts.try_emplace({file, last_write_time(file, ignored), dimension});
  if (is_new) entry->second = record_count(*referred_to(dataset, dimension));
  return entry->second;
}

Scalar default_fill_value(DType dtype) {
  switch (dtype) {
    case DType::int8: return -127;
    case DType::int16: return -32767;
    case DType::int32: return -2147483647;
    case DType::int64: return INT64_MIN + 2;
    case DType::uint8: return UINT8_MAX;
    case DType::uint16: return UINT16_MAX;
    case DType::uint32: return UINT32_MAX;
    case DType::uint64: return UINT64_MAX - 1;
    case DType::float32:
    case DType::float64: return 0x1.ep122;
    default: return 0;
  }
}

}  // namespace

bool is_bare_dimension(hid_t dataset) {
  return text_attribute(dataset, "NAME")
      .starts_with("This is a netCDF dimension but not a netCDF variable");
}

Shape netcdf_extents(const StoredArray& array) {
  Extents extents = extents_of(array.extents());
  const std::vector<hobj_ref_t> dimensions = dimensions_of(array.dataset());
  for (std::size_t dim = 0; dim < std::min(dimensions.size(), extents.size()); ++dim) {
    if (dimensions[dim] == 0) continue;
    extents[dim] =
        std::max(extents[dim], remembered_record_count(array.dataset(), dimensions[dim]));
  }
  return shape_of(array.source(), extents);
}

std::vector<std::byte> netcdf_fill_value(const StoredArray& array) {
  if (auto stored = array.fill_value()) return *stored;
  const DType dtype = array.type().dtype;
  std::vector<std::byte> element(H5Tget_size(*array.type().in_memory));
  const auto named = numeric_attribute(array.dataset(), "_FillValue");
  if (!named || !store_element(dtype, element.data(), named->values.front()))
    std::ignore = store_element(dtype, element.data(), default_fill_value(dtype));
  return element;
}

}  // namespace strew::detail
