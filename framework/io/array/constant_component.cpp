#include "framework/io/array/constant_component.hpp"

#include "framework/io/array/dataspace.hpp"
#include "framework/io/hdf5/attributes.hpp"

namespace strew::detail {

bool is_constant_component(hid_t object) {
  return H5Iget_type(object) == H5I_GROUP && has_attribute(object, "value") &&
         has_attribute(object, "shape") && file_has_attribute(object, "openPMD");
}

ConstantComponent constant_component(const DatasetSource& source, hid_t group) {
  const auto value = numeric_attribute(group, "value");
  const auto shape = numeric_attribute(group, "shape");
  if (!value || value->values.size() != 1 || !shape || !is_integer(shape->dtype) ||
      !source.field.empty()) {
    throw DatasetError(source,
                       source.field.empty()
                           ? "it is an openPMD constant, but not of one number and a shape"
                           : "its elements are no records",
                       DatasetError::Kind::not_numeric);
  }
  Extents extents;
  for (const Scalar& extent : shape->values) {
    if (extent.real() < 0) throw DatasetError(source, "its attribute shape is negative");
    extents.push_back(static_cast<hsize_t>(extent.real()));
  }
  std::vector<std::byte> element(static_cast<std::size_t>(size_of(value->dtype)));
  std::ignore = store_element(value->dtype, element.data(), value->values.front());
  return {{value->dtype, hdf5_type(value->dtype)}, shape_of(source, extents), element};
}

}  // namespace strew::detail
