// The members of HDF5's compound types. A field is a member's path, such as "state.mass".

#include "framework/io/files/utf8.hpp"
#include "framework/io/hdf5/hdf5.hpp"
#include "ops/core/names.hpp"

namespace strew::detail {
namespace {

template <class Visit>
void for_each_member(hid_t record, const Visit& visit) {
  for (int i = 0; i < H5Tget_nmembers(record); ++i) {
    char* const characters = H5Tget_member_name(record, static_cast<unsigned>(i));
    const std::string name = characters;
    H5free_memory(characters);
    visit(name, *Handle(H5Tget_member_type(record, static_cast<unsigned>(i))));
  }
}

/// Calls visit(path, type, extents) for each member that is no record itself. `extents` are those
/// of the arrays that it lies in.
template <class Visit>
void for_each_leaf(hid_t type, const std::string& path, std::string extents, const Visit& visit) {
  if (H5Tget_class(type) == H5T_ARRAY) {
    Extents own(static_cast<std::size_t>(H5Tget_array_ndims(type)));
    H5Tget_array_dims2(type, own.data());
    for (const hsize_t extent : own) extents += text('[', extent, ']');
    return for_each_leaf(*Handle(H5Tget_super(type)), path, extents, visit);
  }
  if (!element_type(type) && H5Tget_class(type) == H5T_COMPOUND) {
    return for_each_member(type, [&](const std::string& name, hid_t member) {
      for_each_leaf(member, path.empty() ? name : text(path, '.', name), extents, visit);
    });
  }
  if (!path.empty()) visit(path, type, extents);
}

}  // namespace

std::string members_of(hid_t stored) {
  std::string list;
  for_each_leaf(
      stored, "", "", [&](const std::string& path, hid_t type, const std::string& extents) {
        const auto numeric = element_type(type);
        list += text(
            list.empty() ? "" : ", ", valid_utf8(path), " (",
            numeric && !numeric->may_round ? name_of(numeric->dtype) : description_of_type(type),
            extents, ')');
      });
  return list;
}

std::set<std::string> fields_of(const DatasetSource& source) {
  const QuietHdf5 quiet;
  std::set<std::string> fields;
  for_each_leaf(*Handle(H5Dget_type(*open_object(source))), "", "",
                [&](const std::string& path, hid_t, const std::string&) { fields.insert(path); });
  return fields;
}

std::optional<ElementType> field_type(hid_t stored, std::string_view field) {
  if (H5Tget_class(stored) == H5T_ARRAY)
    return array_of(field_type(*Handle(H5Tget_super(stored)), field), stored);
  if (H5Tget_class(stored) != H5T_COMPOUND) return std::nullopt;
  std::optional<ElementType> found;
  for_each_member(stored, [&](const std::string& name, hid_t member) {
    // A member's own name may hold dots, so try every member whose name is a prefix of the field.
    const bool is_last = field == name;
    if (!is_last && (found || !field.starts_with(name + '.'))) return;
    const auto inner =
        is_last ? element_type(member) : field_type(member, field.substr(name.size() + 1));
    if (!inner || inner->may_round) return;
    // HDF5 reads just this member into a record that has no other.
    Handle record(H5Tcreate(H5T_COMPOUND, H5Tget_size(*inner->in_memory)));
    H5Tinsert(*record, name.c_str(), 0, *inner->in_memory);
    found.emplace(
        ElementType{inner->dtype, std::move(record), inner->extents, false, inner->is_bit_field});
  });
  return found;
}

}  // namespace strew::detail
