#include "framework/io/dataset/description.hpp"

#include <nlohmann/json.hpp>

#include "framework/io/array/dataspace.hpp"

namespace strew::detail {
namespace {

/// Escaped, so that a string cannot print newlines or terminal control sequences.
std::string quoted_start(const std::string& content) {
  constexpr std::size_t most_bytes = 200;
  std::size_t end = std::min(content.size(), most_bytes);
  while (end > 0 && end < content.size() && (content[end] & 0xc0) == 0x80) --end;  // within UTF-8
  const nlohmann::json start = content.substr(0, end);
  return start.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) +
         (end < content.size() ? "..." : "");
}

std::string first_strings(hid_t dataset, hid_t type, const Shape& shape, int shown) {
  const int64_t count = element_count(shape);
  const Handle space(H5Dget_space(dataset));
  const Handle one(H5Screate(H5S_SCALAR));
  std::string list;
  for (int64_t i = 0; i < min(count, shown); ++i) {
    if (shape.rank() > 0)
      H5Sselect_elements(*space, H5S_SELECT_SET, 1, extents_of(coordinates(shape, i)).data());
    const auto content = read_text(
        type, [&](void* to) { return H5Dread(dataset, type, *one, *space, H5P_DEFAULT, to); });
    if (!content) return text("; cannot read it: ", hdf5_cause());
    list += (i == 0 ? ": " : ", ") + quoted_start(*content);
  }
  return list + (count > shown ? text(" and ", count - shown, " more") : "");
}

}  // namespace

std::optional<std::string> description_of_text_or_records(const DatasetSource& source, int shown) {
  const QuietHdf5 quiet;
  const Handle dataset = open_object(source);
  if (H5Iget_type(*dataset) != H5I_DATASET || !source.field.empty()) return std::nullopt;
  const Handle type(H5Dget_type(*dataset));
  const Shape shape = shape_of(source, extents_of_space(*Handle(H5Dget_space(*dataset))));
  if (H5Tget_class(*type) == H5T_STRING)
    return text("text ", shape, first_strings(*dataset, *type, shape, shown));
  const std::string members = members_of(*type);
  if (members.empty()) return std::nullopt;
  return text("records ", shape, " of ", members);
}

}  // namespace strew::detail
