#include "framework/io/dataset/netcdf.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "framework/io/array/dataspace.hpp"
#include "framework/io/dataset/listing.hpp"
#include "framework/io/hdf5/attributes.hpp"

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

/// The dimension scale of each dimension, or 0.
std::vector<hobj_ref_t> scales_of(hid_t variable) {
  std::vector<hobj_ref_t> scales;
  const Handle type(H5Tvlen_create(H5T_STD_REF_OBJ));
  for (const hvl_t& list : entries_of<hvl_t>(variable, "DIMENSION_LIST", *type)) {
    scales.push_back(list.len > 0 ? *static_cast<const hobj_ref_t*>(list.p) : 0);
    H5free_memory(list.p);
  }
  return scales;
}

/// Files from before netCDF 4.4.1 have no mark of their own, but their dimensions do.
bool is_netcdf_variable(hid_t dataset) {
  const auto is_marked = [](hid_t object) {
    return has_attribute(object, "_Netcdf4Dimid") || has_attribute(object, "_Netcdf4Coordinates") ||
           is_bare_dimension(object);
  };
  if (file_has_attribute(dataset, "_NCProperties") || file_has_attribute(dataset, "_nc3_strict") ||
      is_marked(dataset))
    return true;
  const std::vector<hobj_ref_t> scales = scales_of(dataset);
  return std::any_of(scales.begin(), scales.end(), [&](hobj_ref_t scale) {
    return scale != 0 && is_marked(*referred_to(dataset, scale));
  });
}

bool can_grow(hid_t dataset) {
  Extents most(H5S_MAX_RANK);
  H5Sget_simple_extent_dims(*Handle(H5Dget_space(dataset)), nullptr, most.data());
  return std::count(most.begin(), most.end(), H5S_UNLIMITED) > 0;
}

bool is_scale(hid_t dataset) { return text_attribute(dataset, "CLASS") == "DIMENSION_SCALE"; }

bool is_record_dimension(hid_t scale) {
  Extents most(H5S_MAX_RANK);
  H5Sget_simple_extent_dims(*Handle(H5Dget_space(scale)), nullptr, most.data());
  return most.front() == H5S_UNLIMITED &&
         (is_bare_dimension(scale) || has_attribute(scale, "_Netcdf4Dimid") ||
          file_has_attribute(scale, "_NCProperties"));
}

/// The unlimited dimensions of a file. netCDF does not store their lengths: each is as long as its
/// longest variable.
class RecordDimensions {
 public:
  explicit RecordDimensions(const std::filesystem::path& file) {
    const Listing listing = datasets_below({file, "/"});
    const Handle open = open_file({file, "/"});
    const auto for_each_growing = [&](const auto& visit) {
      for (const auto& [path, source] : listing) {
        const Handle dataset = open_below(*open, path.c_str());
        if (dataset && file_of(*dataset) == file_of(*open) && can_grow(*dataset)) visit(*dataset);
      }
    };
    for_each_growing([&](hid_t dataset) {
      if (!is_scale(dataset) || !is_record_dimension(dataset)) return;
      lengths_[reference_to(dataset)] = 0;
      for (const int id : entries_of<int>(dataset, "_Netcdf4Dimid", H5T_NATIVE_INT))
        by_id_[id] = reference_to(dataset);
    });
    for_each_growing([&](hid_t dataset) {
      if (is_bare_dimension(dataset)) return;
      const Extents extents = extents_of_space(*Handle(H5Dget_space(dataset)));
      for (const auto& [dim, scale] : along(dataset, extents.size()))
        lengths_[scale] = std::max(lengths_[scale], extents[dim]);
    });
  }

  [[nodiscard]] Extents lengthened(hid_t variable, Extents extents) const {
    for (const auto& [dim, scale] : along(variable, extents.size()))
      extents[dim] = std::max(extents[dim], lengths_.at(scale));
    return extents;
  }

 private:
  /// The variable's unlimited dimensions, and the dataset that stands for each.
  [[nodiscard]] std::map<std::size_t, hobj_ref_t> along(hid_t variable, std::size_t rank) const {
    std::vector<hobj_ref_t> scales = scales_of(variable);
    // A coordinate variable is its own first dimension, and names any others by number.
    if (scales.empty() && is_scale(variable)) {
      for (const int id : entries_of<int>(variable, "_Netcdf4Coordinates", H5T_NATIVE_INT))
        scales.push_back(by_id_.contains(id) ? by_id_.at(id) : 0);
      if (scales.empty()) scales.resize(1);
      scales.front() = reference_to(variable);
    }
    std::map<std::size_t, hobj_ref_t> unlimited;
    for (std::size_t dim = 0; dim < std::min(rank, scales.size()); ++dim) {
      if (lengths_.contains(scales[dim])) unlimited[dim] = scales[dim];
    }
    return unlimited;
  }

  std::map<hobj_ref_t, hsize_t> lengths_;
  std::map<int, hobj_ref_t> by_id_;
};

/// Cached for each file: finding them opens every variable, so reading all would be quadratic.
const RecordDimensions& record_dimensions_of(const std::filesystem::path& file) {
  using Version = std::pair<std::filesystem::path, std::filesystem::file_time_type>;
  static thread_local std::map<Version, RecordDimensions> known;
  std::error_code ignored;
  return known.try_emplace({file, last_write_time(file, ignored)}, file).first->second;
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
  const hid_t dataset = array.dataset();
  const bool has_dimensions = has_attribute(dataset, "DIMENSION_LIST") || is_scale(dataset);
  if (!has_dimensions || array.is_virtual() || !can_grow(dataset)) return array.extents();
  return shape_of(
      array.source(),
      record_dimensions_of(file_of(dataset)).lengthened(dataset, extents_of(array.extents())));
}

std::optional<Scalar> netcdf_default_marker(const StoredArray& array) {
  const DType dtype = array.type().dtype;
  const bool has_one = size_of(dtype) > (is_integer(dtype) ? 1 : 2) && !is_complex(dtype);
  if (!has_one || !array.source().field.empty() || !is_netcdf_variable(array.dataset()))
    return std::nullopt;
  return default_fill_value(dtype);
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
