#pragma once

// The little of HDF5's C interface that needs wrapping.

#include <hdf5.h>

#include <optional>
#include <string>
#include <utility>

#include "strew/dtype.hpp"

namespace strew::detail {

/// Owns an HDF5 identifier of any kind. It is false if the call that made it failed.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(other.release()) {}
  Handle& operator=(Handle&&) = delete;
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  hid_t operator*() const { return id_; }
  explicit operator bool() const { return id_ >= 0; }
  hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }

 private:
  hid_t id_;
};

/// Call before anything else in HDF5. It keeps the library from printing its error stack.
void start_hdf5();

/// The root cause of the HDF5 call that has just failed, on one line.
std::string hdf5_cause();

/// The type that h5py would store, in this machine's byte order.
Handle hdf5_type(DType dtype);

struct ElementType {
  DType dtype;
  Handle in_memory;
};

/// How to read a dataset of this type; nothing if it is not one of strew's element types.
std::optional<ElementType> element_type(hid_t stored);

}  // namespace strew::detail
