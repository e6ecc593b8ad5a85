#pragma once

// Thin wrappers around HDF5's C interface.

#include <hdf5.h>

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "framework/io/hdf5/dataset_source.hpp"
#include "ops/core/window.hpp"

namespace strew::detail {

/// Owns an HDF5 identifier of any kind. It is false if the call that made it failed.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(other.release()) {}
  Handle& operator=(Handle&&) = delete;
  ~Handle();

  hid_t operator*() const { return id_; }
  explicit operator bool() const { return id_ >= 0; }
  hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }

 private:
  hid_t id_;
};

using Extents = std::vector<hsize_t>;
inline Extents extents_of(const Shape& shape) { return {shape.begin(), shape.end()}; }

/// While it lives, HDF5 does not print its error stack; strew reports errors itself. It is scoped
/// to each call into this layer, so that the program's own use of HDF5 is not affected.
class QuietHdf5 {
 public:
  QuietHdf5();
  QuietHdf5(const QuietHdf5&) = delete;
  QuietHdf5& operator=(const QuietHdf5&) = delete;
  ~QuietHdf5();

 private:
  unsigned has_version_2_ = 1;  ///< whether the error handler was set by H5Eset_auto2
  H5E_auto2_t printer_ = nullptr;
  herr_t (*old_printer_)(void*) = nullptr;
  void* data_ = nullptr;
};

/// Registers an LZF decoder, unless the program or a plugin has one.
void provide_lzf();

/// The root cause of the HDF5 call that has just failed, on one line.
std::string hdf5_cause();

/// Reads a string from get(buffer, size), which returns the length if the buffer is null.
template <class Get>
std::string hdf5_text(const Get& get) {
  const auto length = get(nullptr, 0);
  std::string content(length > 0 ? static_cast<std::size_t>(length) : 0, ' ');
  get(content.data(), content.size() + 1);
  return content;
}

/// The properties with which to open a file.
Handle file_access(bool takes_locks);

/// For reading, with a lock if the file system has them. Throws DatasetError.
Handle open_file(const DatasetSource& source);

/// Opens a dataset or group, or gives an invalid handle. `passed` collects the files whose external
/// links were followed. With `keeps_chunks`, a dataset gets a large chunk cache.
Handle open_below(hid_t group, const char* path,
                  std::vector<std::filesystem::path>* passed = nullptr, bool keeps_chunks = false);

/// The same, but throws DatasetError.
Handle open_object(const DatasetSource& source,
                   std::vector<std::filesystem::path>* passed = nullptr, bool keeps_chunks = false);
std::filesystem::path file_of(hid_t object);

/// The address of an object, by which it can be opened again from any other `in_same_file`.
hobj_ref_t reference_to(hid_t object);
Handle referred_to(hid_t in_same_file, hobj_ref_t reference);

/// Where a soft or external link leads; empty for any other path.
std::string target_of_link(hid_t group, const std::string& path);

/// The type that h5py would store, in this machine's byte order.
Handle hdf5_type(DType dtype);
Handle binary128_type();

struct ElementType {
  DType dtype;
  Handle in_memory;
  Extents extents{};       ///< the dimensions of an HDF5 array type
  bool may_round = false;  ///< the stored floats are wider than float64
  bool is_bit_field = false;
};

/// How to read a dataset of this type; nothing if strew has no matching element type.
std::optional<ElementType> element_type(hid_t stored);
const char* description_of_type(hid_t stored);

/// An array of `inner`, with the dimensions of the array type `stored`.
std::optional<ElementType> array_of(const std::optional<ElementType>& inner, hid_t stored);

/// How to read one member of a compound type; nothing if it is absent or not numeric.
std::optional<ElementType> field_type(hid_t stored, std::string_view field);

/// Such as "id (int32), state.x (float32[3])"; empty unless the type is a record.
std::string members_of(hid_t stored);

/// One string of a string type, which read(buffer) fetches. Nothing if that fails.
std::optional<std::string> read_text(hid_t type, const std::function<herr_t(void*)>& read);

}  // namespace strew::detail
