#include "framework/io/hdf5/attributes.hpp"

namespace strew::detail {
namespace {

Handle open_attribute(hid_t object, const char* name) {
  return Handle(has_attribute(object, name) ? H5Aopen(object, name, H5P_DEFAULT) : H5I_INVALID_HID);
}

int64_t count_in(hid_t attribute) {
  return H5Sget_simple_extent_npoints(*Handle(H5Aget_space(attribute)));
}

}  // namespace

bool has_attribute(hid_t object, const char* name) { return H5Aexists(object, name) > 0; }

bool file_has_attribute(hid_t object, const char* name) {
  return H5Aexists_by_name(object, "/", name, H5P_DEFAULT) > 0;
}

std::string text_attribute(hid_t object, const char* name) {
  const Handle attribute = open_attribute(object, name);
  if (!attribute || count_in(*attribute) != 1) return "";
  const Handle type(H5Aget_type(*attribute));
  if (H5Tget_class(*type) != H5T_STRING) return "";
  return read_text(*type, [&](void* to) { return H5Aread(*attribute, *type, to); }).value_or("");
}

std::optional<NumericAttribute> numeric_attribute(hid_t object, const char* name) {
  const Handle attribute = open_attribute(object, name);
  if (!attribute) return std::nullopt;
  const auto type = element_type(*Handle(H5Aget_type(*attribute)));
  const int64_t count = count_in(*attribute);
  if (!type || !type->extents.empty() || count <= 0) return std::nullopt;
  std::vector<std::byte> bytes(static_cast<std::size_t>(count * size_of(type->dtype)));
  if (H5Aread(*attribute, *type->in_memory, bytes.data()) < 0) return std::nullopt;
  NumericAttribute numbers{type->dtype, {}};
  for (int64_t i = 0; i < count; ++i)
    numbers.values.push_back(load_element(type->dtype, bytes.data() + i * size_of(type->dtype)));
  return numbers;
}

}  // namespace strew::detail
