#pragma once

// Lists seen from all their operands at once: what gradients and winners are computed from.

#include "framework/core/runtime.hpp"
#include "framework/policy/chooser.hpp"
#include "ops/kernels/common/positions.hpp"
#include "ops/kernels/common/strided_loop.hpp"

namespace strew::detail {

/// Element offsets into the operands of `GradientProblem`.
struct GradientOffsets {
  int64_t own = 0;
  int64_t grad = 0;
  int64_t own_out = 0;
  int64_t src = 0;
  int64_t src_out = 0;

  bool operator==(const GradientOffsets&) const = default;
};

STREW_INLINE GradientOffsets operator+(const GradientOffsets& a, const GradientOffsets& b) {
  return {a.own + b.own, a.grad + b.grad, a.own_out + b.own_out, a.src + b.src,
          a.src_out + b.src_out};
}

STREW_INLINE GradientOffsets operator*(const GradientOffsets& a, int64_t n) {
  return {a.own * n, a.grad * n, a.own_out * n, a.src * n, a.src_out * n};
}

using GradientLoop = BasicStridedLoop<GradientOffsets>;

/// There is one list for each group and point. `own`, `grad` and `own_out` have the shape of the
/// destination; `src` and `src_out` that of the source. An operand that is not used may be null.
struct GradientProblem {
  Groups groups{};
  Positions rows{};                     ///< the source row of each member
  Weights weights{};                    ///< without data, all are 1
  GradientLoop keys{};                  ///< from a group's key to its row of the destination
  GradientLoop sources{};               ///< from a source row to its offsets
  GradientLoop lines{};                 ///< the points, in row-major order: the lines,
  BasicDim<GradientOffsets> columns{};  ///< and the columns of each
  const void* own = nullptr;
  const void* grad = nullptr;
  const void* src = nullptr;
  void* own_out = nullptr;
  void* src_out = nullptr;
  DType dtype = DType::float32;
  Reduce reduce = Reduce::sum;
  bool has_own = false;

  [[nodiscard]] STREW_INLINE int64_t points() const { return lines.size() * columns.extent; }
  [[nodiscard]] STREW_INLINE int64_t own_items() const { return has_own ? 1 : 0; }
  [[nodiscard]] bool is_empty() const { return groups.members == 0 || points() == 0; }
};

/// What the gradients of `amin`, `amax` and `prod` need to know of each list; null for the others.
const void* summarise_lists(Runtime& runtime, const GradientProblem& problem, const Choice& choice);

/// Writes the gradients of the own values, zero if they are left out, and those of the members.
/// With `writes_wide`, `src_out` has the accumulation type.
void write_source_gradients(Runtime& runtime, const GradientProblem& problem, const void* summaries,
                            bool writes_wide, const Choice& choice);

/// Writes grad / length to `own_out`.
void write_mean_gradients(Runtime& runtime, const GradientProblem& problem, const Choice& choice);

/// Writes the gradient of each member's weight, at `step` times its list position.
void write_weight_gradients(Runtime& runtime, const GradientProblem& problem, const void* summaries,
                            void* out, int64_t step, const Choice& choice);

/// Sums the weighted gradients of the members into the rows of `src_out` that they were read from,
/// each from zero. `by_source` groups the `positions` of the index by those rows.
void sum_gradients_by_source(Runtime& runtime, const GradientProblem& problem,
                             const void* summaries, const Groups& by_source, int64_t positions,
                             const Choice& choice);

/// Sums the members, which have the accumulation type, into `own_out`.
void sum_wide_members(Runtime& runtime, const GradientProblem& problem, const Choice& choice);

/// Writes the first member that equals its list's extreme to `own_out`, which is int64: its
/// `src_out` offset if `by_offset`, else its list position. An own value is -1.
void find_winners(Runtime& runtime, const GradientProblem& problem, bool by_offset,
                  const Choice& choice);

}  // namespace strew::detail
