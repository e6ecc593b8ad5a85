// Opening an HDF5 file to read it, and saying why that failed.

#include <array>
#include <atomic>
#include <fstream>

#include "framework/core/text.hpp"
#include "framework/io/hdf5.hpp"

namespace strew::detail {
namespace {

using namespace std::string_view_literals;

/// Whether a file system has turned out to have no locks.
std::atomic<bool> lacks_locks = false;

constexpr std::string_view rewrite_with_h5py = "; write its arrays to an HDF5 file with h5py";

/// What a file that is not HDF5 is instead, by its first bytes, and what to do. Empty if unknown.
std::string other_format(const std::filesystem::path& path) {
  std::error_code ignored;
  if (is_directory(path, ignored)) return "it is a folder; name an HDF5 file";
  if (!is_regular_file(path, ignored)) return "";
  std::ifstream file(path, std::ios::binary);
  if (!file) return "";
  std::array<char, 512> bytes{};
  file.read(bytes.data(), bytes.size());
  const std::string_view head(bytes.data(), static_cast<std::size_t>(file.gcount()));
  if (head.empty()) return "it is empty; its writer or a copy may not have finished";
  if (head.starts_with("\x93NUMPY")) return text("it is a NumPy .npy file", rewrite_with_h5py);
  if (head.starts_with("PK\3\4")) {
    return head.find(".npy") != std::string_view::npos
               ? text("it is a NumPy .npz file", rewrite_with_h5py)
               : text("it is a zip archive, as PyTorch's files are", rewrite_with_h5py);
  }
  if (head.starts_with("CDF\1") || head.starts_with("CDF\2") || head.starts_with("CDF\5"))
    return "it is a netCDF-3 (classic) file; `nccopy -k nc4 IN OUT` makes it netCDF-4, which is HDF5";
  if (head.starts_with("MATLAB 5.0"))
    return "it is a MATLAB file of version 7 or older; save it with -v7.3, which is HDF5";
  if (head.starts_with("\x0e\3\x13\1")) return "it is an HDF4 file; h4toh5 converts it";
  if (head.starts_with("\x1f\x8b")) return "it is compressed with gzip; gunzip it";
  if (head.starts_with("version https://git-lfs"))
    return "it is a Git LFS pointer; `git lfs pull` fetches the file";
  return "";
}

/// The errno of a lock that HDF5 has just failed to take; 0 if something else failed.
int lock_error() {
  int number = 0;
  const auto find = [](unsigned /*depth*/, const H5E_error2_t* error, void* out) -> herr_t {
    const std::string_view message = error->desc != nullptr ? error->desc : "";
    const std::string_view marker = "lock file, errno = ";
    if (const auto at = message.find(marker); at != std::string_view::npos)
      *static_cast<int*>(out) = static_cast<int>(std::strtol(&message[at] + marker.size(), nullptr, 10));
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, find, &number);
  return number;
}

}  // namespace

Handle file_access(bool takes_locks) {
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  if (!takes_locks) H5Pset_file_locking(*access, false, true);
  return access;
}

Handle open_file(const DatasetSource& source) {
  constexpr int kernel_not_supported = 524;  // ENOTSUPP, which Cray's DVS lets out
  start_hdf5();
  const bool takes_locks = !lacks_locks;
  const Handle access = file_access(takes_locks);
  Handle file(H5Fopen(source.file.c_str(), H5F_ACC_RDONLY, *access));
  if (file) return file;
  const int error = lock_error();
  std::string cause = hdf5_cause();
  if (error == ENOLCK || error == ENOSYS || error == EOPNOTSUPP || error == kernel_not_supported) {
    lacks_locks = true;
    if (takes_locks) return open_file(source);
    cause = "its file system has no locks; unset HDF5_USE_FILE_LOCKING, or set it to FALSE";
  } else if (error == EWOULDBLOCK) {
    cause = "another program has it open for writing; close it there";
  } else if (const std::string format = other_format(source.file); !format.empty()) {
    cause = format;
  }
  throw DatasetError(source, "cannot open it as an HDF5 file: " + cause);
}

}  // namespace strew::detail
