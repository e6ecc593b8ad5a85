#pragma once

// The part of an Accumulator that does not depend on its View's type.

#include <array>
#include <memory>

#include "strew/context.hpp"
#include "strew/detail/item_writer.hpp"
#include "strew/detail/shared_cells.hpp"
#include "strew/tensor.hpp"

namespace strew {

struct AccumulatorOptions {
  /// On a GPU, each 32 above the default make an element 8 bytes wider, and 2100 covers all values.
  /// Raise it only if `contribute` asks for that.
  int range_bits = 96;
  /// If this is not zero, it is rounded down to a power of two, and each item to the nearest
  /// multiple of that. The sums repeat their bits just the same, and are faster.
  double resolution = 0;
};

namespace detail {

class AccumulatorState;

/// A copy of the caller's View, which keeps its allocation alive.
struct HeldView {
  std::shared_ptr<void> copy{};
  /// These two are null unless the View counts its references.
  const void* allocation = nullptr;
  int (*use_count)(const void* copy) = nullptr;

  template <class View>
  static HeldView of(const View& view) {
    HeldView held{std::make_shared<View>(view)};
    if constexpr (requires { view.impl_track().template get_record<void>(); }) {
      if (static_cast<const View*>(held.copy.get())->use_count() == 0) return held;
      held.allocation = view.impl_track().template get_record<void>();
      held.use_count = [](const void* copy) { return static_cast<const View*>(copy)->use_count(); };
    }
    return held;
  }
};

/// The same for all accumulators; 0 until the thread has used one.
extern __thread int accumulating_thread;

/// Threads with higher numbers find their lists under a lock.
inline constexpr int listed_threads = 1024;
/// For each thread, a list that is always in use, which stands for none.
extern const std::array<PendingItems*, listed_threads> no_lists;

/// Counts references on the host only, as a View does, so that a kernel can capture it.
class AccumulatorHandle {
 public:
  AccumulatorHandle() = default;
  /// Without a held copy, `view` only gives the shape and the order of the dimensions. Sets the
  /// steps from its indices to the number of a cell.
  AccumulatorHandle(Context& context, const Tensor& view, HeldView held,
                    const AccumulatorOptions& options, std::int64_t* steps);

  STREW_FUNCTION AccumulatorHandle(const AccumulatorHandle& other) { *this = other; }
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it retains before it releases
  STREW_FUNCTION AccumulatorHandle& operator=(const AccumulatorHandle& other) {
#if !STREW_DEVICE_PASS
    retain(other.state_);
    release(state_);
#endif
    state_ = other.state_;
    by_thread_ = other.by_thread_;
    cells_ = other.cells_;
    return *this;
  }
  STREW_FUNCTION ~AccumulatorHandle() {
#if !STREW_DEVICE_PASS
    release(state_);
#endif
  }

  [[nodiscard]] STREW_INLINE bool has_state() const { return state_ != nullptr; }
  [[nodiscard]] STREW_INLINE const CellsHandle& cells() const { return cells_; }
  [[nodiscard]] PendingItems& pending() const {
    PendingItems& first = *by_thread_[accumulating_thread];
    return first.count != PendingItems::in_use ? first : another();
  }

  /// Into the held View.
  void contribute(Context& context) const;
  void contribute(Context& context, const Tensor& view, bool keeps_sums) const;
  void reset(Context& context) const;
  [[nodiscard]] std::int64_t bytes() const;
  /// Throws if there is none.
  [[nodiscard]] AccumulatorState& state() const;

  // For a ScatterView whose users may think that its items go straight to the View.

  /// Throws if replacing this handle by `other` would leave items that were never contributed.
  void check_replacement(const AccumulatorHandle& other) const;
  /// Throws if this and the last reset both met items, with no `contribute` between them.
  void check_reset(Context& context) const;

 private:
  static void retain(AccumulatorState* state);
  static void release(AccumulatorState* state);
  /// For a thread that is new, or whose first list has a writer already.
  [[nodiscard]] __attribute__((cold)) PendingItems& another() const;

  AccumulatorState* state_ = nullptr;
#if STREW_DEVICE_PASS
  PendingItems* const* by_thread_ = nullptr;
#else
  PendingItems* const* by_thread_ = no_lists.data();
#endif
  CellsHandle cells_{};
};

}  // namespace detail
}  // namespace strew
