#pragma once

// Reads the pointer, extents and strides of a Kokkos View or an mdspan. Both are recognised by
// their members, so that neither header has to be included.

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "strew/memory.hpp"
#include "strew/shape.hpp"

namespace Kokkos {
template <class AccessSpace, class MemorySpace>
struct SpaceAccessibility;
struct LayoutRight;
}  // namespace Kokkos

namespace strew::detail {

template <class View>
concept KokkosView = requires(const View& view) {
  typename View::memory_space;
  view.data();
  view.stride(0);
};

template <class View>
inline constexpr bool has_index_origin = requires(const View& view) {
  view.begin(0);
};

/// An mdspan over ordinary memory (no proxy references), with one stride for each dimension. Its
/// data handle need not be a pointer: that of View::to_mdspan() counts references.
template <class Span>
concept StridedMdspan =
    !KokkosView<Span> &&
    std::is_constructible_v<typename Span::element_type*, typename Span::data_handle_type> &&
    std::is_same_v<typename Span::reference, typename Span::element_type&> &&
    Span::is_always_strided();

template <class Space>
constexpr Memory memory_of_space() {
  constexpr bool of_host = Kokkos::SpaceAccessibility<HostExecutionSpace, Space>::accessible;
  constexpr bool of_device =
      on_gpu && Kokkos::SpaceAccessibility<ExecutionSpace, Space>::accessible;
  static_assert(of_host || of_device,
                "strew: this View is in a memory space that no strew::Context can access");
  return !of_device ? Memory::host : of_host ? Memory::shared : Memory::device;
}

template <class Array>
struct ArrayTraits {};

template <KokkosView View>
struct ArrayTraits<View> {
  static_assert(!has_index_origin<View>,
                "strew: indices count from 0, so pass an OffsetView's view(), and subtract its "
                "begin() from your indices");

  using Element = typename View::value_type;
  static constexpr int rank = static_cast<int>(View::rank);

  static constexpr Memory memory() { return memory_of_space<typename View::memory_space>(); }

  static Element* first_element(const View& view) {
    if constexpr (std::is_same_v<decltype(view.data()), Element*>) {
      return view.data();
    } else {
      // Before version 4.4, Kokkos stores a View of Kokkos::Array as a View of its components.
      static_assert(sizeof(Element) == Element::size() * sizeof(*view.data()));
      static_assert(rank == 0 || std::is_same_v<typename View::array_layout, Kokkos::LayoutRight>,
                    "strew: this Kokkos stores the components of a Kokkos::Array apart, except in "
                    "LayoutRight; use that layout, or put the array in a struct");
      return reinterpret_cast<Element*>(view.data());
    }
  }
};

template <StridedMdspan Span>
struct ArrayTraits<Span> {
  using Element = typename Span::element_type;
  static constexpr int rank = static_cast<int>(Span::rank());

  static constexpr Memory memory() {
    if constexpr (requires { typename Span::accessor_type::memory_space; }) {
      return memory_of_space<typename Span::accessor_type::memory_space>();
    } else {
      return on_gpu ? Memory::shared : Memory::host;
    }
  }

  static Element* first_element(const Span& span) {
    auto* const start = static_cast<Element*>(span.data_handle());
    if (span.empty()) return start;
    return start + offset_of_origin(span, std::make_index_sequence<Span::rank()>{});
  }

 private:
  template <std::size_t... Dims>
  static auto offset_of_origin(const Span& span, std::index_sequence<Dims...> /*dims*/) {
    return span.mapping()((static_cast<void>(Dims), typename Span::index_type{0})...);
  }
};

template <class Array>
using ElementOf = typename ArrayTraits<Array>::Element;

template <class Array>
concept StridedArray = KokkosView<Array> || StridedMdspan<Array>;

template <class Array>
concept WritableArray = StridedArray<Array> && !std::is_const_v<ElementOf<Array>>;

template <class Array>
concept ReadOnlyArray = StridedArray<Array> && std::is_const_v<ElementOf<Array>>;

/// Collects property(array, dim) for each dimension. Rank 0 is a separate case, because such an
/// mdspan has no `stride` to call.
template <class Array, class Property>
Shape per_dimension([[maybe_unused]] const Array& array, [[maybe_unused]] Property property) {
  Shape values;
  if constexpr (ArrayTraits<Array>::rank > 0) {
    for (unsigned dim = 0; dim < unsigned{ArrayTraits<Array>::rank}; ++dim) {
      values.push_back(static_cast<std::int64_t>(property(array, dim)));
    }
  }
  return values;
}

}  // namespace strew::detail
