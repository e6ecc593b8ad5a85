#pragma once

// The members of a strew::ScatterView of floats or doubles.
//
// ScatterDuplicated and ScatterNonDuplicated give the same sums, but keep their Kokkos semantics. A
// duplicated ScatterView keeps its sums until `reset`. A non-duplicated one acts as an alias of the
// View that it was made from: `reset` zeroes that View, and contributing to it twice adds once.

#include <Kokkos_Core.hpp>
#include <string>

#include "strew/accumulator.hpp"

namespace strew::detail {

/// A context whose calls come after the kernels on this instance.
template <class Space>
Context context_after(const Space& space) {
  if constexpr (std::is_constructible_v<Context, Space>) {
    return Context(space);
  } else {
    space.fence();
    return Context(HostExecutionSpace());
  }
}

template <class View, bool IsDuplicated>
class ExactScatterView {
 public:
  using original_view_type = View;
  using execution_space = typename View::execution_space;
  using memory_space = typename View::memory_space;
  using device_type = typename View::device_type;
  using original_value_type = typename View::value_type;
  using original_reference_type = typename View::reference_type;

 private:
  using Sums = Accumulator<original_value_type, ArrayTraits<View>::rank>;
  using Unallocated = Kokkos::View<typename View::data_type, typename View::array_layout,
                                   device_type, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;

 public:
  ExactScatterView() = default;
  ExactScatterView(const ExactScatterView&) = default;

  template <class Data, class... Properties>
  ExactScatterView(const Kokkos::View<Data, Properties...>& view,
                   const AccumulatorOptions& options = {})
      : ExactScatterView(execution_space(), view, options) {}

  template <class Data, class... Properties>
  ExactScatterView(const execution_space& space, const Kokkos::View<Data, Properties...>& view,
                   const AccumulatorOptions& options = {})
      : sums_(sums_for(space, view, IsDuplicated ? HeldView() : HeldView::of(view), options)) {
    if constexpr (!IsDuplicated) original_ = Unallocated(view);
  }

  /// One that was not made from a View.
  template <class... Extents>
  ExactScatterView(const std::string& label, Extents... extents)
      : ExactScatterView(AccumulatorOptions(), label, extents...) {}

  template <class... Extents>
  ExactScatterView(const AccumulatorOptions& options, const std::string& /*label*/,
                   Extents... extents)
      : sums_(sums_for(execution_space(), with_extents(extents...), {}, options)) {}

  /// For Kokkos::view_alloc(space, label), which are the properties that Kokkos demands.
  template <class... Properties, class... Extents>
  ExactScatterView(const Kokkos::Impl::ViewCtorProp<Properties...>& properties, Extents... extents)
      : sums_(sums_for(
            static_cast<const Kokkos::Impl::ViewCtorProp<void, execution_space>&>(properties).value,
            with_extents(extents...), {}, {})) {}

  template <class OtherView>
  KOKKOS_FUNCTION ExactScatterView(const ExactScatterView<OtherView, IsDuplicated>& other)
      : sums_(other.sums_), original_(other.original_) {}

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): each member allows it
  KOKKOS_FUNCTION ExactScatterView& operator=(const ExactScatterView& other) {
#if !STREW_DEVICE_PASS
    if (stands_for_view()) sums_.handle_.check_replacement(other.sums_.handle_);
#endif
    sums_ = other.sums_;
    original_ = other.original_;
    return *this;
  }

  /// `Contribution` is ignored: atomic or not, the sums are the same.
  template <class Contribution = void>
  [[nodiscard]] STREW_INLINE typename Sums::Access access() const {
    return sums_.access();
  }

  [[nodiscard]] KOKKOS_FUNCTION bool is_allocated() const { return sums_.handle_.has_state(); }
  /// The bytes that it has allocated.
  [[nodiscard]] std::int64_t bytes() const { return sums_.bytes(); }

  template <class Data, class... Properties>
  void contribute_into(const Kokkos::View<Data, Properties...>& destination) const {
    contribute_into(execution_space(), destination);
  }

  template <class Data, class... Properties>
  void contribute_into(const execution_space& space,
                       const Kokkos::View<Data, Properties...>& destination) const {
    if (!is_allocated() && destination.size() == 0) return;
    Context context = context_after(space);
    const bool is_original = stands_for_view() && destination.data() == original_.data();
    sums_.handle_.contribute(context, Sums::tensor_of(destination), !is_original);
    // In Kokkos the items would be in the original View by now, whatever the destination.
    if (stands_for_view() && !is_original) sums_.handle_.contribute(context, original_, false);
  }

  void reset(const execution_space& space = execution_space()) {
    Context context = context_after(space);
    if (stands_for_view()) sums_.handle_.check_reset(context);
    sums_.reset(context);
    if constexpr (!IsDuplicated) {
      if (stands_for_view()) Kokkos::deep_copy(space, original_, 0);
    }
  }

  template <class Data, class... Properties>
  void reset_except(const Kokkos::View<Data, Properties...>& view) {
    reset_except(execution_space(), view);
  }

  /// If `view` is the aliased View, Kokkos would not reset it, so the pending items are kept.
  template <class Data, class... Properties>
  void reset_except(const execution_space& space, const Kokkos::View<Data, Properties...>& view) {
    if (!stands_for_view() || view.data() != original_.data()) return reset(space);
    Context context = context_after(space);
    sums_.handle_.check_reset(context);
  }

  template <class... Arguments>
  [[nodiscard]] View subview(Arguments...) const {
    static_assert(is_offered<Arguments...>,
                  "strew: a ScatterView has no subview, since its sums are not a View's elements; "
                  "contribute them to a View");
    return {};
  }
  template <class... Arguments>
  void resize(Arguments...) {
    static_assert(is_offered<Arguments...>,
                  "strew: a ScatterView has no resize; assign a new one, which is cheap");
  }
  template <class... Arguments>
  void realloc(Arguments...) {
    static_assert(is_offered<Arguments...>,
                  "strew: a ScatterView has no realloc; assign a new one, which is cheap");
  }

 private:
  template <class, bool>
  friend class ExactScatterView;

  template <class Given>
  static Sums sums_for(const execution_space& space, const Given& view, HeldView held,
                       const AccumulatorOptions& options) {
    Context context = context_after(space);
    return Sums(context, Sums::tensor_of(view), std::move(held), options);
  }

  template <class... Extents>
  static Unallocated with_extents(Extents... extents) {
    static original_value_type never_read;
    return Unallocated(&never_read, static_cast<std::size_t>(extents)...);
  }

  [[nodiscard]] bool stands_for_view() const {
    return !IsDuplicated && original_.data() != nullptr;
  }

  Sums sums_;
  Unallocated original_;  ///< the accumulator keeps it alive
};

}  // namespace strew::detail
