#pragma once

// The state that the copies of an Accumulator share: thread-private sums on a CPU, or shared cells
// on a GPU. A CPU that emulates a GPU has both, and its threads only forward items to the cells.

#include <atomic>

#include "ops/accumulator/thread_table.hpp"
#include "ops/core/layout.hpp"
#include "ops/kernels/exact/cell_store.hpp"
#include "strew/detail/accumulator_handle.hpp"

namespace strew::detail {

class AccumulatorState {
 public:
  AccumulatorState(Context& context, const Tensor& view, HeldView held, AccumulatorOptions options,
                   int64_t* steps);
  AccumulatorState(const AccumulatorState&) = delete;
  AccumulatorState& operator=(const AccumulatorState&) = delete;
  ~AccumulatorState();

  /// Into the held View.
  void contribute(Context& context);
  void contribute(Context& context, const Tensor& view, bool keeps_sums, int64_t ghost_rows = 0);
  void reset(Context& context);

  // For sums across MPI ranks. Call `flush` before `read`; like `contribute`, it throws any error
  // that a kernel recorded.

  void flush(const Runtime& runtime);
  void require_suits(const ConstTensor& view) const;
  /// All rows, where the first `row_rank` dimensions number the rows.
  [[nodiscard]] CellRows rows(int row_rank) const;
  void read(Runtime& runtime, const CellRows& rows, UnroundedRows& sums) const;
  /// Row i of `rows` gets row `from[i]` of the sums, times `sign`.
  void add(Runtime& runtime, const CellRows& rows, const UnroundedRows& sums,
           const Positions& from = {}, double sign = 1);
  /// Empties it if it can, and does not throw.
  void abandon(Context& context) noexcept;
  [[nodiscard]] double resolution() const { return resolution_; }

  /// Whether anything was added since the last `contribute` or `reset`. These block.
  [[nodiscard]] bool has_items(Context& context) const;
  [[nodiscard]] bool has_items() const;

  [[nodiscard]] int64_t bytes() const;

  std::atomic<int> references = 1;
  std::optional<CellStore> cells;
  std::optional<ThreadTable> threads;
  /// Set when a ScatterView is reset with pending items, and cleared by `contribute`.
  bool was_reset_with_items = false;

 private:
  /// Throws if the context cannot reach the cells or an Access is alive. Fences a host context
  /// first.
  void prepare(const Runtime& runtime) const;
  [[nodiscard]] bool is_last_owner_of_view() const;
  [[nodiscard]] Context own_context() const;
  void rescue_items();
  /// Empties the accumulator, and throws.
  [[noreturn]] void report(const Runtime& runtime, int errors);

  Tensor view_;
  HeldView held_;
  Site site_;
  MemoryOrder dims_;
  Shape steps_;  ///< the strides of the cell numbering
  double resolution_ = 0;
  int exceptions_in_flight_;
};

}  // namespace strew::detail
