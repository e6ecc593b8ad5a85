#pragma once

#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include "strew/detail/array_traits.hpp"
#include "strew/dtype.hpp"
#include "strew/memory.hpp"
#include "strew/shape.hpp"

namespace strew {

/// A read-only view of a strided array: a pointer, an element type, a shape and strides. Copying it
/// does not copy the data. Strides count elements, and may be zero or negative.
class ConstTensor {
 public:
  ConstTensor() = default;

  /// `data` points at element (0, ..., 0). An `owner` is kept alive as long as the tensor.
  /// `element_bytes` is needed only for DType::opaque.
  ConstTensor(const void* data, DType dtype, const Shape& shape, const Shape& strides,
              Memory memory, std::shared_ptr<void> owner = {}, std::int64_t element_bytes = 0);

  /// Refers to the memory of a Kokkos View or an mdspan, without owning it. A View that neither
  /// the backend nor the host can access does not compile. An mdspan needs a strided layout over
  /// plain memory; Kokkos::mdspan is the one that is tested. Unless its accessor names a memory
  /// space, strew cannot check that a context can access it.
  template <detail::StridedArray Array>
  ConstTensor(const Array& array)
      : ConstTensor(
            detail::ArrayTraits<Array>::first_element(array),
            detail::dtype_of<std::remove_const_t<detail::ElementOf<Array>>>(),
            detail::per_dimension(array, [](const auto& a, auto dim) { return a.extent(dim); }),
            detail::per_dimension(array, [](const auto& a, auto dim) { return a.stride(dim); }),
            detail::ArrayTraits<Array>::memory(), {}, sizeof(detail::ElementOf<Array>)) {}

  [[nodiscard]] const void* data() const { return data_; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] std::int64_t element_bytes() const { return element_bytes_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const Shape& strides() const { return strides_; }
  [[nodiscard]] Memory memory() const { return memory_; }
  [[nodiscard]] const std::shared_ptr<void>& owner() const { return owner_; }
  [[nodiscard]] int rank() const { return shape_.rank(); }
  [[nodiscard]] std::int64_t size() const { return size_; }

 private:
  const void* data_ = nullptr;
  Shape shape_{0};
  Shape strides_{1};
  std::int64_t size_ = 0;
  std::int64_t element_bytes_ = sizeof(double);
  std::shared_ptr<void> owner_;
  DType dtype_ = DType::float64;
  Memory memory_ = Memory::host;
};

/// A tensor that operators may write to.
class Tensor : public ConstTensor {
 public:
  Tensor() = default;
  Tensor(void* data, DType dtype, const Shape& shape, const Shape& strides, Memory memory,
         std::shared_ptr<void> owner = {}, std::int64_t element_bytes = 0)
      : ConstTensor(data, dtype, shape, strides, memory, std::move(owner), element_bytes) {}
  template <detail::WritableArray Array>
  Tensor(const Array& array) : ConstTensor(array) {}
  template <detail::ReadOnlyArray Array>
  Tensor(const Array&) = delete;  // strew: a View of const elements cannot be a destination

  [[nodiscard]] void* data() const { return const_cast<void*>(ConstTensor::data()); }
};

}  // namespace strew
