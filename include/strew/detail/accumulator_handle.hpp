#pragma once

// The part of an Accumulator that does not depend on its View's type.

#include <array>
#include <memory>

#include "strew/context.hpp"
#include "strew/detail/item_writer.hpp"
#include "strew/detail/shared_cells.hpp"
#include "strew/options.hpp"

namespace strew::detail {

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

/// This thread's index into any accumulator's table of lists; 0 until it has used one.
extern __thread int accumulating_thread;

/// Threads with higher numbers find their lists under a lock.
inline constexpr int listed_threads = 1024;
/// A table whose entries all point to a sentinel that is marked as in use, so that `pending` needs
/// no null check.
extern const std::array<PendingItems*, listed_threads> no_lists;

/// Counts references on the host only, as a View does, so that a kernel can capture it.
class AccumulatorHandle {
 public:
  AccumulatorHandle() = default;
  /// If `held` is empty, `view` gives only the shape and the order of the dimensions. Writes to
  /// `steps` the strides that map indices to a flat cell number.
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

  // Kokkos' non-duplicated ScatterView adds straight to its View, so ported code may never call
  // `contribute`. These two detect that.

  /// Throws if replacing this handle by `other` would leave items that were never contributed.
  void check_replacement(const AccumulatorHandle& other) const;
  /// Throws if this reset and the previous one both discard items, with no `contribute` between
  /// them.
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

}  // namespace strew::detail
