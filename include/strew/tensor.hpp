#pragma once

#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include "strew/dtype.hpp"
#include "strew/shape.hpp"

namespace Kokkos {
template <class AccessSpace, class MemorySpace>
struct SpaceAccessibility;
}

namespace strew {

enum class Memory : std::uint8_t { host, device };

namespace detail {

template <class View>
concept KokkosView = requires(const View& view) {
  typename View::memory_space;
  view.data();
  view.stride(0);
};

template <class View>
concept WritableView = KokkosView<View> && !std::is_const_v<typename View::value_type>;

template <class View>
concept ReadOnlyView = KokkosView<View> && std::is_const_v<typename View::value_type>;

template <class View, class Property>
Shape per_dimension(Property property) {
  Shape values;
  for (int dim = 0; dim < static_cast<int>(View::rank); ++dim) {
    values.push_back(static_cast<std::int64_t>(property(dim)));
  }
  return values;
}

}  // namespace detail

/// A read-only, strided window on memory. Strides count elements, and may be zero or negative.
class ConstTensor {
 public:
  ConstTensor() = default;

  /// `data` points at element (0, ..., 0). An `owner` is kept alive as long as the tensor.
  ConstTensor(const void* data, DType dtype, const Shape& shape, const Shape& strides,
              Memory memory, std::shared_ptr<void> owner = {});

  /// Refers to the View's memory without owning it.
  template <detail::KokkosView View>
  ConstTensor(const View& view)
      : ConstTensor(view.data(), detail::dtype_of<typename View::non_const_value_type>(),
                    detail::per_dimension<View>([&](int dim) { return view.extent(dim); }),
                    detail::per_dimension<View>([&](int dim) { return view.stride(dim); }),
                    detail::on_gpu ? Memory::device : Memory::host) {
    static_assert(
        Kokkos::SpaceAccessibility<ExecutionSpace, typename View::memory_space>::accessible,
        "strew: this View is in a memory space that strew::ExecutionSpace cannot access");
  }

  [[nodiscard]] const void* data() const { return data_; }
  [[nodiscard]] DType dtype() const { return dtype_; }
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
  std::shared_ptr<void> owner_;
  DType dtype_ = DType::float64;
  Memory memory_ = Memory::host;
};

/// A tensor that operators may write to.
class Tensor : public ConstTensor {
 public:
  Tensor() = default;
  Tensor(void* data, DType dtype, const Shape& shape, const Shape& strides, Memory memory,
         std::shared_ptr<void> owner = {})
      : ConstTensor(data, dtype, shape, strides, memory, std::move(owner)) {}
  template <detail::WritableView View>
  Tensor(const View& view) : ConstTensor(view) {}
  template <detail::ReadOnlyView View>
  Tensor(const View&) = delete;  // strew: a View of const elements cannot be a destination

  [[nodiscard]] void* data() const { return const_cast<void*>(ConstTensor::data()); }
};

}  // namespace strew
