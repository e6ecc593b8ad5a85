#include "framework/io/hdf5/hdf5.hpp"

#include <algorithm>

#include "framework/io/hdf5/shutdown.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

/// An error that names the first component of the path that cannot be opened.
DatasetError why_not_found(hid_t file, const DatasetSource& source) {
  std::optional<Handle> reached;
  for (std::size_t start = 0, end = 0; end != std::string::npos; start = end) {
    end = source.dataset.find('/', end + 1);
    const std::string path = source.dataset.substr(0, end);
    const std::string name = "./" + path.substr(start);
    const hid_t group = reached ? **reached : file;
    if (Handle next = open_below(group, name.c_str())) {
      reached.emplace(std::move(next));
      continue;
    }
    if (const std::string target = target_of_link(group, name); !target.empty())
      return {source, text(path, " is a broken link to ", target,
                           "; that is missing, unreadable, or being written")};
    if (H5Lexists(group, name.c_str(), H5P_DEFAULT) > 0) break;
    return {source, text("the file has no ", path), DatasetError::Kind::absent};
  }
  // The calls above cleared HDF5's error stack, so repeat the one that failed.
  const Handle none(H5Oopen(file, source.dataset.c_str(), H5P_DEFAULT));
  return {source, text("cannot open the dataset: ", hdf5_cause())};
}

bool is_about_format_version(const std::string& cause) {
  return cause.find("version") != std::string::npos &&
         cause.find("conversion") == std::string::npos && cause.find('/') == std::string::npos &&
         cause.find('\'') == std::string::npos;
}

}  // namespace

Handle::~Handle() {
  if (id_ < 0) return;
  // Closing would clear the errors of a call that has just failed, before they are reported.
  const hid_t errors = H5Eget_num(H5E_DEFAULT) > 0 ? H5Eget_current_stack() : H5I_INVALID_HID;
  H5Idec_ref(id_);
  if (errors >= 0) H5Eset_current_stack(errors);
}

QuietHdf5::QuietHdf5() {
  H5Eauto_is_v2(H5E_DEFAULT, &has_version_2_);
#ifndef H5_NO_DEPRECATED_SYMBOLS
  if (has_version_2_ == 0) {
    H5Eget_auto1(&old_printer_, &data_);
    H5Eset_auto1(nullptr, nullptr);
    return;
  }
#endif
  H5Eget_auto2(H5E_DEFAULT, &printer_, &data_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

QuietHdf5::~QuietHdf5() {
#ifndef H5_NO_DEPRECATED_SYMBOLS
  if (has_version_2_ == 0) H5Eset_auto1(old_printer_, data_);
#endif
  if (has_version_2_ != 0) H5Eset_auto2(H5E_DEFAULT, printer_, data_);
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
  const bool is_about_lock = cause.find("lock file") != std::string::npos;
  // A failed system call is described at length, with the system's own message in quotes.
  const std::string marker = "error message = '";
  if (const auto at = cause.find(marker); at != std::string::npos) {
    cause.erase(0, at + marker.size());
    cause.resize(std::min(cause.find('\''), cause.size()));
  } else if (cause.find("signature not found") == std::string::npos) {
    // The file is HDF5 and no system call failed, so it may be damaged.
    note_hdf5_is_unsound();
  }
  std::replace(cause.begin(), cause.end(), '\n', ' ');
  if (is_about_lock) {
    cause = text("cannot lock it: ", cause,
                 "; on a file system without locks, set HDF5_USE_FILE_LOCKING to FALSE");
  } else if (is_about_format_version(cause)) {
    cause += text("; a newer HDF5 than strew's ", H5_VERS_MAJOR, '.', H5_VERS_MINOR, '.',
                  H5_VERS_RELEASE,
                  " may have written it: build strew with that one, or write the "
                  "file for older readers (libver='earliest' in h5py)");
  }
  return cause;
}

Handle open_object(const DatasetSource& source, std::vector<std::filesystem::path>* passed,
                   bool keeps_chunks) {
  const Handle file = open_file(source);
  const char* const path = source.dataset.c_str();
  Handle object = source.group == 0
                      ? open_below(*file, path, passed, keeps_chunks)
                      : open_below(*referred_to(*file, source.group),
                                   path + source.dataset.rfind('/') + 1, passed, keeps_chunks);
  if (!object) throw why_not_found(*file, source);
  return object;
}

std::filesystem::path file_of(hid_t object) {
  return hdf5_text([&](char* name, std::size_t size) { return H5Fget_name(object, name, size); });
}

hobj_ref_t reference_to(hid_t object) {
  hobj_ref_t reference = 0;
  H5Rcreate(&reference, object, ".", H5R_OBJECT, H5I_INVALID_HID);
  return reference;
}

Handle referred_to(hid_t in_same_file, hobj_ref_t reference) {
  return Handle(H5Rdereference2(in_same_file, H5P_DEFAULT, H5R_OBJECT, &reference));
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
