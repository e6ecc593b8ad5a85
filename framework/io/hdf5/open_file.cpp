// Opening an HDF5 file to read it, and saying why that failed.

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#include <array>
#include <fstream>

#include "framework/io/hdf5/hdf5.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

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
    return "it is a netCDF-3 (classic) file; `nccopy -k nc4 IN OUT` makes it netCDF-4, which is "
           "HDF5";
  if (head.starts_with("MATLAB 5.0"))
    return "it is a MATLAB file of version 7 or older; save it with -v7.3, which is HDF5";
  if (head.starts_with("\x0e\3\x13\1")) return "it is an HDF4 file; h4toh5 converts it";
  if (head.starts_with("\x1f\x8b")) return "it is compressed with gzip; gunzip it";
  if (head.starts_with("version https://git-lfs"))
    return "it is a Git LFS pointer; `git lfs pull` fetches the file";
  return "";
}

enum class Lock : std::uint8_t { free, taken, unsupported };

Lock lock_of(const std::filesystem::path& path) {
  constexpr int kernel_not_supported = 524;  // ENOTSUPP, which Cray's DVS returns
  const int descriptor = open(path.c_str(), O_RDONLY | O_NONBLOCK);
  if (descriptor < 0) return Lock::free;
  const int error = flock(descriptor, LOCK_SH | LOCK_NB) == 0 ? 0 : errno;
  close(descriptor);
  if (error == ENOLCK || error == ENOSYS || error == EOPNOTSUPP || error == kernel_not_supported)
    return Lock::unsupported;
  return error == EWOULDBLOCK ? Lock::taken : Lock::free;
}

}  // namespace

Handle file_access(bool takes_locks) {
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  if (!takes_locks) H5Pset_file_locking(*access, false, true);
  return access;
}

Handle open_file(const DatasetSource& source) {
  const Handle without_locks = file_access(false);
  if (Handle file(H5Fopen(source.file.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT)); file) return file;
  const Lock lock = lock_of(source.file);
  if (lock == Lock::unsupported) {
    if (Handle file(H5Fopen(source.file.c_str(), H5F_ACC_RDONLY, *without_locks)); file)
      return file;
  }
  std::string cause = hdf5_cause();
  if (const std::string format = other_format(source.file); !format.empty()) {
    cause = format;
  } else if (lock == Lock::taken) {
    cause = "another program has it open for writing; close it there";
  }
  throw DatasetError(source, "cannot open it as an HDF5 file: " + cause);
}

Handle open_below(hid_t group, const char* path, std::vector<std::filesystem::path>* passed,
                  bool keeps_chunks) {
  const auto note = [](const char* parent, const char* /*group*/, const char* /*file*/,
                       const char* /*object*/, unsigned* /*flags*/, hid_t /*access*/,
                       void* out) -> herr_t {
    static_cast<decltype(passed)>(out)->emplace_back(parent);
    return 0;
  };
  const Handle access(H5Pcreate(H5P_DATASET_ACCESS));
  constexpr std::size_t slots = 1021;  // HDF5 asks for a prime
  constexpr std::size_t bytes = std::size_t{64} << 20;
  if (keeps_chunks) H5Pset_chunk_cache(*access, slots, bytes, H5D_CHUNK_CACHE_W0_DEFAULT);
  if (passed != nullptr) H5Pset_elink_cb(*access, note, passed);
  if (Handle object(H5Oopen(group, path, *access)); object) return object;
  // An external link may lead to a file system without locks.
  H5Pset_elink_fapl(*access, *file_access(false));
  Handle object(H5Oopen(group, path, *access));
  const bool is_taken = object && lock_of(file_of(*object)) == Lock::taken;
  return is_taken ? Handle(H5I_INVALID_HID) : std::move(object);
}

}  // namespace strew::detail
