#pragma once

// The part of an Accumulator that does not depend on its View's type.

#include <memory>

#include "strew/context.hpp"
#include "strew/detail/digit_cells.hpp"
#include "strew/tensor.hpp"

namespace strew::detail {

class AccumulatorState;
struct ThreadSums;

/// On a CPU, a kernel only lists its items. The library adds them a block at a time, with its own
/// compiler flags and vector instructions.
struct PendingItems {
  static constexpr int capacity = 256;

  /// Not int64_t, which the compiler would have to suspect of being some View's stride.
  long long cells[capacity];
  union {
    float floats[capacity];
    double doubles[capacity];
  };
  int count;
  ThreadSums* sums;
};

__attribute__((cold)) void add_pending(PendingItems& pending) noexcept;

/// The same for all accumulators; 0 until the thread has used one.
extern __thread int accumulating_thread;

/// Counts references on the host only, as a View does, so that a kernel can capture it.
class AccumulatorHandle {
 public:
  AccumulatorHandle() = default;
  /// Sets the steps from a View's indices to the number of its cell.
  AccumulatorHandle(Context& context, const Tensor& view, std::shared_ptr<void> keeper,
                    int range_bits, std::int64_t* steps);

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

  [[nodiscard]] STREW_INLINE const DigitCells& cells() const { return cells_; }
  [[nodiscard]] PendingItems& pending() const {
    PendingItems* const known = by_thread_[accumulating_thread];
    return known != nullptr ? *known : enrol();
  }

  void contribute(Context& context) const;
  void reset(Context& context) const;
  [[nodiscard]] std::int64_t bytes() const;

 private:
  static void retain(AccumulatorState* state);
  static void release(AccumulatorState* state);
  [[nodiscard]] __attribute__((cold)) PendingItems& enrol() const;

  AccumulatorState* state_ = nullptr;
  PendingItems* const* by_thread_ = nullptr;
  DigitCells cells_{};
};

}  // namespace strew::detail
