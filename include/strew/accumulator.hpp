#pragma once

/// \file
/// Exact sums into a View from inside your own kernel. See docs/accumulator.md.

#include <algorithm>
#include <bit>
#if __has_include(<Kokkos_Macros.hpp>)
#include <Kokkos_Macros.hpp>  // says whether Kokkos checks bounds
#endif

#include "strew/detail/accumulator_handle.hpp"
#include "strew/error.hpp"
#include "strew/exact_sum.hpp"

namespace strew {

namespace detail {
template <class View, bool IsDuplicated>
class ExactScatterView;

/// A dependent `false`, so that a static_assert fires only when its template is instantiated.
template <class...>
inline constexpr bool is_offered = false;
}  // namespace detail

/// Collects what kernels add to the elements of a View, as Kokkos' ScatterView does, but exactly:
/// the result does not depend on which thread added what, or in which order. Copies share their
/// sums.
///
/// On a CPU, its memory is as follows.
/// - Each thread takes 16 bytes for each element near those that it touches, and 8 more for each
///   further 53 bits that the element's items span: 48 at most.
/// - With a resolution, a thread takes 8 bytes for each element from the first that it touches to
///   the last, and 56 at most.
/// - A thread that adds few items to a large View takes a few hundred bytes for each item instead.
/// - Items that do not fit there wait in a list, of up to 8 bytes per thread for each element of
///   the View.
/// - If items span more than about 200 bits, each element takes up to 273 more bytes, which all
///   threads share: 4 for each 32 bits of range.
///
/// In a GPU build an element takes 32 bytes for doubles, 16 for floats, and 24 for floats with a
/// resolution. Items that these cannot hold take a side path of 10 bytes an element and half a
/// megabyte. That path is exact for a limited number of elements. For the others it drops the
/// excess, and `contribute` throws unless it can prove that this does not change their rounding;
/// see AccumulatorOptions::range_bits.
///
/// Allocating on a GPU is slow, so the memory of the last four accumulators is kept for new ones,
/// until Kokkos ends or an allocation of strew's fails. Kernels on the host of a GPU build add with
/// atomics as the GPU's do, and must keep the default floating-point mode.
template <class T, int Rank>
class Accumulator {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>,
                "strew: exact sums are of float or double");

  // From rank 3 on, the inline integer path is left out: with it, compilers stop unrolling the
  // usual loops over a cell's corners.
  using Writer =
      std::conditional_t<detail::on_gpu, detail::CellWriter, detail::ItemWriter<(Rank < 3)>>;
  struct Dimensions {
    std::uint64_t extents[Rank > 0 ? static_cast<unsigned>(Rank) : 1U];
    std::int64_t steps[Rank > 0 ? static_cast<unsigned>(Rank) : 1U];
    std::uint64_t impossible_bits;  ///< the bits that are zero in every valid index
  };

 public:
  /// What `access(i, j, ...)` returns: a proxy that can only be added to. `Held` is an Access, or a
  /// reference to one.
  template <class Held>
  class Element {
   public:
    STREW_INLINE void operator+=(T item) const { access_.writer_.add(cell_, item); }
    STREW_INLINE void operator-=(T item) const { *this += -item; }
    STREW_INLINE void update(T item) const { *this += item; }
    STREW_INLINE void operator++() const { *this += 1; }
    STREW_INLINE void operator++(int) const { *this += 1; }
    STREW_INLINE void operator--() const { *this -= 1; }
    STREW_INLINE void operator--(int) const { *this -= 1; }

    template <class Factor>
    STREW_INLINE void operator*=(Factor /*factor*/) const {
      static_assert(detail::is_offered<Factor>, "strew: an access only adds, with += or -=");
    }
    template <class Divisor>
    STREW_INLINE void operator/=(Divisor divisor) const {
      *this *= divisor;
    }

   private:
    friend Accumulator;
    STREW_INLINE Element(Held&& access, std::int64_t cell)
        : access_(static_cast<Held&&>(access)), cell_(cell) {}

    Held access_;
    std::int64_t cell_;
  };

  /// One thread's handle for adding. Do not share it between threads, and destroy it before
  /// `contribute`.
  class Access {
   public:
    using value_type = Element<const Access&>;

    Access(const Access&) = delete;
    STREW_INLINE Access(Access&& other) noexcept
        : writer_(static_cast<Writer&&>(other.writer_)),
          dimensions_(other.dimensions_),
          index_bits_(other.index_bits_) {
      other.index_bits_ = 0;
    }
    Access& operator=(const Access&) = delete;
    STREW_INLINE ~Access() {
      if (Rank > 1 && (index_bits_ & dimensions_.impossible_bits) != 0) writer_.add(-1, T{0});
    }

    template <class... Indices>
    STREW_INLINE value_type operator()(Indices... indices) const& {
      return {*this, cell_at(indices...)};
    }
    /// The element of a temporary access may outlive it, so it takes the access over.
    template <class... Indices>
    STREW_INLINE Element<Access> operator()(Indices... indices) && {
      const std::int64_t cell = cell_at(indices...);
      return {static_cast<Access&&>(*this), cell};
    }
    template <class Index>
    STREW_INLINE value_type operator[](Index index) const& {
      return (*this)(index);
    }
    template <class Index>
    STREW_INLINE Element<Access> operator[](Index index) && {
      return static_cast<Access&&>(*this)(index);
    }

   private:
    friend Accumulator;
    template <class Source>
    STREW_INLINE Access(Source& source, const Dimensions& dimensions)
        : writer_(source), dimensions_(dimensions) {}

    template <class... Indices>
    [[nodiscard]] STREW_INLINE std::int64_t cell_at(Indices... indices) const {
      static_assert(sizeof...(Indices) == Rank, "strew: give one index for each dimension");
      std::uint64_t cell = 0;
      [[maybe_unused]] int dim = 0;
      ((cell += offset_along(dim++, indices)), ...);
      return static_cast<std::int64_t>(cell);
    }

    /// The writer checks each flat cell number, which for rank 1 is the index. For higher ranks, a
    /// 64-bit index could make that number wrap, so these are ORed together and checked at the end.
    template <class Index>
    STREW_INLINE std::uint64_t offset_along(int dim, Index index) const {
      const auto place = static_cast<std::uint64_t>(static_cast<std::int64_t>(index));
      if constexpr (Rank == 1) return place;
      if constexpr (!std::is_integral_v<Index> || sizeof(Index) > sizeof(int)) index_bits_ |= place;
#ifdef KOKKOS_ENABLE_DEBUG_BOUNDS_CHECK
      if (place >= dimensions_.extents[dim]) index_bits_ = ~std::uint64_t{0};
#endif
      return place * static_cast<std::uint64_t>(dimensions_.steps[dim]);
    }

    mutable Writer writer_;
    Dimensions dimensions_;
    mutable std::uint64_t index_bits_ = 0;
  };

  /// An accumulator without a View. A kernel may call `access` on it, but `contribute` throws.
  Accumulator() = default;

  /// `view` is a View or an mdspan, in any layout. The accumulator keeps a copy of that handle.
  template <detail::WritableArray View>
  Accumulator(Context& context, const View& view, const AccumulatorOptions& options = {})
      : Accumulator(context, tensor_of(view), detail::HeldView::of(view), options) {}

  /// Call this inside a kernel, and then `access(i, j, ...) += item`. Your compiler's fused
  /// multiply-adds may change the items that you compute, but cannot harm their sums.
  [[nodiscard]] STREW_INLINE Access access() const {
    if constexpr (detail::on_gpu) {
      return {handle_.cells(), dimensions_};
    } else {
      return {handle_.pending(), dimensions_};
    }
  }

  /// Adds the collected sums to the View, rounding each element once. This blocks, and leaves the
  /// accumulator empty, but keeps as much memory as the items used, for the next step. An element
  /// whose items sum to zero keeps its bits.
  ///
  /// If it throws, the View is unchanged. It throws:
  /// - IndexError if an item fell outside the View, or its index was too large for any View, as one
  ///   cast from NaN is on x86. The accumulator is then empty.
  /// - ResourceError if memory ran out on a CPU, which frees the accumulator's memory, or if a GPU
  ///   build needs more AccumulatorOptions::range_bits. The accumulator is then empty.
  /// - ArgumentError if only accumulators still hold the View, as after Kokkos::resize, or if an
  ///   Access is still alive on a CPU. The sums are then kept. It also throws this if the
  ///   accumulator was default-constructed.
  void contribute(Context& context) const { handle_.contribute(context); }

  /// The same into another View, which has the same extents.
  template <detail::WritableArray View>
  void contribute(Context& context, const View& view) const {
    handle_.contribute(context, tensor_of(view), false);
  }

  /// Forgets what was added. On a CPU, it throws ArgumentError if an Access is still alive.
  void reset(Context& context) const { handle_.reset(context); }

  /// The bytes that it has allocated.
  [[nodiscard]] std::int64_t bytes() const { return handle_.bytes(); }

 private:
  template <class View, bool IsDuplicated>
  friend class detail::ExactScatterView;
  friend struct detail::UnroundedAccess;

  Accumulator(Context& context, const Tensor& view, detail::HeldView held,
              const AccumulatorOptions& options)
      : handle_(context, view, std::move(held), options, dimensions_.steps) {
    std::uint64_t longest = 1;
    for (int dim = 0; dim < Rank; ++dim) {
      dimensions_.extents[dim] = static_cast<std::uint64_t>(view.shape()[dim]);
      longest = std::max(longest, dimensions_.extents[dim]);
    }
    dimensions_.impossible_bits = ~(std::bit_ceil(longest) - 1);
  }

  template <class View>
  static Tensor tensor_of(const View& view) {
    static_assert(
        std::is_same_v<detail::ElementOf<View>, T> && detail::ArrayTraits<View>::rank == Rank,
        "strew: the View must have the Accumulator's element type and rank");
    return view;
  }

  Dimensions dimensions_{};
  detail::AccumulatorHandle handle_;
};

template <class View>
Accumulator(Context&, const View&, const AccumulatorOptions& = {})
    -> Accumulator<detail::ElementOf<View>, detail::ArrayTraits<View>::rank>;

}  // namespace strew
