#include "framework/io/hdf5.hpp"

#include <algorithm>
#include <mutex>

#include "framework/core/text.hpp"

namespace strew::detail {
namespace {

/// An error that names the first component of the path that cannot be opened.
DatasetError why_not_found(hid_t file, const DatasetSource& source) {
  const std::string cause = hdf5_cause();
  for (std::size_t end = 0; end != std::string::npos;) {
    end = source.dataset.find('/', end + 1);
    const std::string path = source.dataset.substr(0, end);
    if (Handle(H5Oopen(file, path.c_str(), H5P_DEFAULT))) continue;
    if (const std::string target = target_of_link(file, path); !target.empty())
      return {source, text(path, " is a broken link to ", target)};
    if (H5Lexists(file, path.c_str(), H5P_DEFAULT) > 0) break;
    return {source, text("the file has no ", path), DatasetError::Kind::absent};
  }
  return {source, text("cannot open the dataset: ", cause)};
}

}  // namespace

Extents extents_of_space(hid_t space) {
  if (H5Sget_simple_extent_type(space) == H5S_NULL) return {0};
  Extents extents(H5S_MAX_RANK);
  const int rank = H5Sget_simple_extent_dims(space, extents.data(), nullptr);
  if (rank < 0) throw DataError(text("cannot read a shape: ", hdf5_cause()));
  extents.resize(static_cast<std::size_t>(rank));
  return extents;
}

void start_hdf5() {
  static std::once_flag once;
  std::call_once(once, [] {
    H5dont_atexit();  // its clean-up crashes on a file that a full disk kept from closing
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    register_lzf();
  });
}

std::string hdf5_cause() {
  std::string cause;
  const auto keep_innermost = [](unsigned /*depth*/, const H5E_error2_t* error,
                                 void* out) -> herr_t {
    auto& found = *static_cast<std::string*>(out);
    // Skip errors of the plugin search: the error above them names the missing filter.
    if (found.empty() && error->desc != nullptr && error->maj_num != H5E_PLUGIN)
      found = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
  // A failed system call is described at length, with the system's own message in quotes.
  const std::string marker = "error message = '";
  if (const auto at = cause.find(marker); at != std::string::npos) {
    cause.erase(0, at + marker.size());
    cause.resize(std::min(cause.find('\''), cause.size()));
  }
  std::replace(cause.begin(), cause.end(), '\n', ' ');
  return cause;
}

Handle open_object(const DatasetSource& source, std::vector<std::filesystem::path>* passed) {
  start_hdf5();
  const Handle file(H5Fopen(source.file.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  if (!file) throw DatasetError(source, text("cannot open it as an HDF5 file: ", hdf5_cause()));
  const auto note = [](const char* parent, const char* /*group*/, const char* /*file*/,
                       const char* /*object*/, unsigned* /*flags*/, hid_t /*access*/,
                       void* out) -> herr_t {
    static_cast<decltype(passed)>(out)->emplace_back(parent);
    return 0;
  };
  const Handle access(H5Pcreate(H5P_LINK_ACCESS));
  if (passed != nullptr) H5Pset_elink_cb(*access, note, passed);
  Handle object(H5Oopen(*file, source.dataset.c_str(), *access));
  if (!object) throw why_not_found(*file, source);
  return object;
}

std::filesystem::path file_of(hid_t object) {
  return hdf5_text([&](char* name, std::size_t size) { return H5Fget_name(object, name, size); });
}

std::string target_of_link(hid_t group, const std::string& path) {
  H5L_info_t link{};
  if (H5Lget_info(group, path.c_str(), &link, H5P_DEFAULT) < 0 || link.type == H5L_TYPE_HARD)
    return "";
  std::vector<char> value(link.u.val_size + 1);
  H5Lget_val(group, path.c_str(), value.data(), link.u.val_size, H5P_DEFAULT);
  if (link.type == H5L_TYPE_SOFT) return value.data();
  const char* file = "";
  const char* object = "";
  H5Lunpack_elink_val(value.data(), link.u.val_size, nullptr, &file, &object);
  return text(file, ':', object);
}

}  // namespace strew::detail
