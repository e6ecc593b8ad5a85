#pragma once

// Exact sums into a View from inside your own kernel. See docs/exact.md.

#include "strew/detail/accumulator_handle.hpp"
#include "strew/error.hpp"
#include "strew/exact_sum.hpp"

namespace strew {

struct AccumulatorOptions {
  /// On a GPU, the magnitudes that one element is given may span a factor of 2^range_bits. Each 32
  /// more take 8 bytes for each element, and 2100 covers every double. A CPU has no such limit.
  int range_bits = 96;
};

/// Collects what kernels add to the elements of a View, as Kokkos' ScatterView does, but exactly:
/// the result does not depend on who added what, or when. Copies share their sums.
template <class T, int Rank>
class Accumulator {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>,
                "strew: exact sums are of float or double");

  using Store = std::conditional_t<detail::on_gpu, detail::DigitCells, detail::ItemWriter>;
  struct Steps {
    std::int64_t of[Rank > 0 ? static_cast<unsigned>(Rank) : 1U];
  };

 public:
  class Element {
   public:
    STREW_INLINE void operator+=(T item) const { store_.add(cell_, item); }
    STREW_INLINE void operator-=(T item) const { *this += -item; }

   private:
    friend Accumulator;
    STREW_INLINE Element(Store& store, std::int64_t cell) : store_(store), cell_(cell) {}

    Store& store_;
    std::int64_t cell_;
  };

  /// Belongs to the thread that asked for it, and must end before `contribute`.
  class Access {
   public:
    Access(const Access&) = delete;
    Access& operator=(const Access&) = delete;

    template <class... Indices>
    STREW_INLINE Element operator()(Indices... indices) const {
      static_assert(sizeof...(Indices) == Rank, "strew: give one index for each dimension");
      std::int64_t cell = 0;
      [[maybe_unused]] int dim = 0;
      ((cell += static_cast<std::int64_t>(indices) * steps_.of[dim++]), ...);
      return {store_, cell};
    }

   private:
    friend Accumulator;
    template <class Source>
    STREW_INLINE Access(Source& source, const Steps& steps) : store_(source), steps_(steps) {}

    mutable Store store_;
    Steps steps_;
  };

  /// One that must be assigned to before it is used.
  Accumulator() = default;

  /// `view` is a View or an mdspan, in any layout. The accumulator keeps a copy of that handle.
  template <detail::WritableArray View>
  Accumulator(Context& context, const View& view, const AccumulatorOptions& options = {})
      : handle_(context, view, std::make_shared<View>(view), options.range_bits, steps_.of) {
    static_assert(
        std::is_same_v<detail::ElementOf<View>, T> && detail::ArrayTraits<View>::rank == Rank,
        "strew: the View must have the Accumulator's element type and rank");
    static_assert(!detail::has_index_origin<View>,
                  "strew: an Accumulator counts indices from 0, so give it an OffsetView's view()");
  }

  /// Call this inside a kernel, and then `access(i, j, ...) += item`.
  [[nodiscard]] STREW_INLINE Access access() const {
    if constexpr (detail::on_gpu) {
      return {handle_.cells(), steps_};
    } else {
      return {handle_.pending(), steps_};
    }
  }

  /// Each element that was added to becomes the exact sum of itself and all that it was given. This
  /// blocks, and leaves the accumulator empty. If it throws, the View is unchanged.
  void contribute(Context& context) const { handle_.contribute(context); }

  /// Forgets what was added.
  void reset(Context& context) const { handle_.reset(context); }

  /// The memory that it holds.
  [[nodiscard]] std::int64_t bytes() const { return handle_.bytes(); }

 private:
  Steps steps_{};
  detail::AccumulatorHandle handle_;
};

template <class View>
Accumulator(Context&, const View&, const AccumulatorOptions& = {})
    -> Accumulator<detail::ElementOf<View>, detail::ArrayTraits<View>::rank>;

}  // namespace strew
