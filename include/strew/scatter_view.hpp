#pragma once

/// \file
/// Kokkos::Experimental::ScatterView's interface, with sums that have the same bits in any order.
/// Change the namespace to `strew`. See docs/accumulator.md.

#include <Kokkos_ScatterView.hpp>

#include "strew/detail/exact_scatter_view.hpp"

namespace strew {

// NOLINTBEGIN(misc-unused-using-decls)
using Kokkos::Experimental::ScatterAtomic;
using Kokkos::Experimental::ScatterDuplicated;
using Kokkos::Experimental::ScatterMax;
using Kokkos::Experimental::ScatterMin;
using Kokkos::Experimental::ScatterNonAtomic;
using Kokkos::Experimental::ScatterNonDuplicated;
using Kokkos::Experimental::ScatterProd;
using Kokkos::Experimental::ScatterSum;
// NOLINTEND(misc-unused-using-decls)

namespace detail {

template <class Space>
inline constexpr bool is_serial = false;
#ifdef KOKKOS_ENABLE_SERIAL
template <>
inline constexpr bool is_serial<Kokkos::Serial> = true;
#endif

template <class Space>
inline constexpr bool has_host_threads =
    Kokkos::SpaceAccessibility<Space, Kokkos::HostSpace>::accessible && !is_serial<Space>;

// Kokkos' defaults. A tag that is void stands for its default.
template <class Device, class Given = void>
using DuplicationFor =
    std::conditional_t<!std::is_void_v<Given>, Given,
                       std::conditional_t<has_host_threads<typename Device::execution_space>,
                                          ScatterDuplicated, ScatterNonDuplicated>>;

template <class Device, class Duplication, class Given = void>
using ContributionFor =
    std::conditional_t<!std::is_void_v<Given>, Given,
                       std::conditional_t<is_serial<typename Device::execution_space> ||
                                              (has_host_threads<typename Device::execution_space> &&
                                               std::is_same_v<Duplication, ScatterDuplicated>),
                                          ScatterNonAtomic, ScatterAtomic>>;

/// Sums of integers have the same bits in any order already, so they are left to Kokkos.
template <class Data, class Layout, class Device, class Duplication, class Contribution>
using ScatterViewBase = std::conditional_t<
    std::is_integral_v<typename Kokkos::ViewTraits<Data>::value_type>,
    Kokkos::Experimental::ScatterView<Data, Layout, Device, ScatterSum, Duplication, Contribution>,
    ExactScatterView<Kokkos::View<Data, Layout,
                                  Kokkos::Device<typename Device::execution_space,
                                                 typename Device::memory_space>>,
                     std::is_same_v<Duplication, ScatterDuplicated>>>;

}  // namespace detail

/// For `float`, `double` and integers. Integer sums repeat their bits anyway, so Kokkos' class does
/// them. Floating sums reach the View only through `contribute`, even with ScatterNonDuplicated, so
/// remove any `if (is_duplicated)` around that call. Unlike in Kokkos, that tag also lets them be
/// contributed to another View than the original.
///
/// It has Kokkos' template parameters, tags and constructors, and the members `access`,
/// `contribute_into`, `reset`, `reset_except` and `is_allocated`. The only operation is ScatterSum.
/// For floats, `subview`, `resize` and `realloc` are compile-time errors, and a constructor also
/// takes AccumulatorOptions, after a View or before a label:
///
///     strew::ScatterView<double*> named({.resolution = 0x1p-46}, "named", count);
template <class DataType, class Layout = Kokkos::DefaultExecutionSpace::array_layout,
          class DeviceType = Kokkos::DefaultExecutionSpace, class Op = ScatterSum,
          class Duplication = detail::DuplicationFor<DeviceType>,
          class Contribution = detail::ContributionFor<DeviceType, Duplication>>
class ScatterView
    : public detail::ScatterViewBase<DataType, Layout, DeviceType, Duplication, Contribution> {
  static_assert(std::is_same_v<Op, ScatterSum>,
                "strew: a ScatterView offers only ScatterSum; keep Kokkos' own for the others");
  using Base = detail::ScatterViewBase<DataType, Layout, DeviceType, Duplication, Contribution>;

 public:
  ScatterView() = default;
  using Base::Base;

  template <class OtherData, class OtherDevice>
  KOKKOS_FUNCTION ScatterView(
      const ScatterView<OtherData, Layout, OtherDevice, Op, Duplication, Contribution>& other)
      : Base(static_cast<const detail::ScatterViewBase<OtherData, Layout, OtherDevice, Duplication,
                                                       Contribution>&>(other)) {}
};

template <class DataType, class Op, class DeviceType, class Layout, class Duplication,
          class Contribution, class OverrideContribution>
using ScatterAccess =
    decltype(std::declval<
                 ScatterView<DataType, Layout, DeviceType, Op, Duplication, Contribution>>()
                 .template access<OverrideContribution>());

namespace detail {
template <class View, class Op, class Duplication, class Contribution,
          class Device = typename View::device_type>
using ScatterViewFor =
    ScatterView<typename View::data_type, typename View::array_layout, Device, Op,
                DuplicationFor<Device, Duplication>,
                ContributionFor<Device, DuplicationFor<Device, Duplication>, Contribution>>;
}  // namespace detail

/// A ScatterView that sums for this View.
template <class Op = ScatterSum, class Duplication = void, class Contribution = void, class Data,
          class... Properties>
auto create_scatter_view(const Kokkos::View<Data, Properties...>& view) {
  return detail::ScatterViewFor<Kokkos::View<Data, Properties...>, Op, Duplication, Contribution>(
      view);
}

/// For example, `create_scatter_view(view, {.resolution = 0x1p-40})`.
template <class Op = ScatterSum, class Duplication = void, class Contribution = void, class Data,
          class... Properties>
auto create_scatter_view(const Kokkos::View<Data, Properties...>& view,
                         const AccumulatorOptions& options) {
  static_assert(!std::is_integral_v<typename Kokkos::ViewTraits<Data>::value_type>,
                "strew: a ScatterView of integers takes no options");
  return detail::ScatterViewFor<Kokkos::View<Data, Properties...>, Op, Duplication, Contribution>(
      view, options);
}

template <class Op, class Data, class... Properties>
auto create_scatter_view(Op /*tag*/, const Kokkos::View<Data, Properties...>& view) {
  return strew::create_scatter_view<Op>(view);
}

template <class Op, class Duplication, class Contribution, class Data, class... Properties>
auto create_scatter_view(Op /*tag*/, Duplication /*tag*/, Contribution /*tag*/,
                         const Kokkos::View<Data, Properties...>& view) {
  return strew::create_scatter_view<Op, Duplication, Contribution>(view);
}

// The View is forwarded, so that for integers these are a better match than Kokkos' own.

/// Adds the sums to `destination`, rounding each element once.
template <class View, class... Parameters>
void contribute(View&& destination, const ScatterView<Parameters...>& sums) {
  sums.contribute_into(destination);
}

template <class View, class... Parameters>
void contribute(const typename ScatterView<Parameters...>::execution_space& space,
                View&& destination, const ScatterView<Parameters...>& sums) {
  sums.contribute_into(space, destination);
}

}  // namespace strew

namespace Kokkos {

template <class... Parameters, class... Extents>
void resize(strew::ScatterView<Parameters...>& sums, Extents... extents) {
  sums.resize(extents...);
}

template <class Properties, class... Parameters, class... Extents>
void resize(const Properties& properties, strew::ScatterView<Parameters...>& sums,
            Extents... extents) {
  sums.resize(properties, extents...);
}

template <class... Parameters, class... Extents>
void realloc(strew::ScatterView<Parameters...>& sums, Extents... extents) {
  sums.realloc(extents...);
}

template <class Properties, class... Parameters, class... Extents>
void realloc(const Properties& properties, strew::ScatterView<Parameters...>& sums,
             Extents... extents) {
  sums.realloc(properties, extents...);
}

}  // namespace Kokkos
