#pragma once

// The input of the kernels that compute the gradients of a reduction and the winners of `amin` and
// `amax`. It has the groups of the forward scatter, and the layout of up to five operands, each
// with its own strides.

#include "ops/kernels/fold/lists.hpp"
#include "ops/policy/choice.hpp"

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
/// destination, and `src` and `src_out` that of the source. An unused operand may be null.
struct GradientProblem {
  Groups groups{};
  Positions rows{};                     ///< the source row of each member
  Weights weights{};                    ///< all 1 if `data` is null
  GradientLoop keys{};                  ///< maps a key to the offsets of its destination row
  GradientLoop sources{};               ///< maps a source row to its offsets
  GradientLoop slices{};                ///< the outer dimensions of a row
  BasicDim<GradientOffsets> columns{};  ///< the innermost dimension of a row
  const void* own = nullptr;            ///< the destination before the forward call
  const void* grad = nullptr;           ///< the gradient of the forward result
  const void* src = nullptr;            ///< the forward source
  void* own_out = nullptr;              ///< output: the gradient of `own`, unless said otherwise
  void* src_out = nullptr;              ///< output: the gradient of `src`
  DType dtype = DType::float32;
  Reduce reduce = Reduce::sum;
  bool has_own = false;   ///< whether each list starts with an own value
  bool is_exact = false;  ///< whether the sums in gradients are in exact order

  [[nodiscard]] STREW_INLINE int64_t points() const { return slices.size() * columns.extent; }
  [[nodiscard]] STREW_INLINE int64_t own_items() const { return has_own ? 1 : 0; }
  [[nodiscard]] bool is_empty() const { return groups.members == 0 || points() == 0; }
  [[nodiscard]] Lists lists() const { return {groups, own_items(), slices.size(), columns.extent}; }

  /// As in `GroupedProblem`.
  [[nodiscard]] bool has_nearer_rows() const {
    const auto distance = [](const BasicDim<GradientOffsets>& dim) {
      const auto& [own, grad, own_out, src, src_out] = dim.step;
      return std::abs(own) + std::abs(grad) + std::abs(own_out) + std::abs(src) + std::abs(src_out);
    };
    return distance(sources.innermost()) + distance(keys.innermost()) <
           distance(columns.extent > 1 ? columns : slices.innermost());
  }
};

/// Computes the `Summary` of each list (derivatives.hpp), which the gradients of `amin`, `amax` and
/// `prod` need. Returns null for the other reductions.
const void* summarise_lists(Runtime& runtime, const GradientProblem& problem, const Choice& choice);

/// Writes the members' gradients to `src_out`, and the own values' to `own_out` (zero without
/// `has_own`). With `writes_wide`, `src_out` has the accumulation type instead of `dtype`.
void write_source_gradients(Runtime& runtime, const GradientProblem& problem, const void* summaries,
                            bool writes_wide, const Choice& choice);

/// Writes `grad` divided by the list's length to `own_out`. Every item of a mean has that gradient.
void write_mean_gradients(Runtime& runtime, const GradientProblem& problem, const Choice& choice);

/// Writes the gradient of each member's weight to `out[step * position]`, where `position` is the
/// member's position in the index.
void write_weight_gradients(Runtime& runtime, const GradientProblem& problem, const void* summaries,
                            void* out, int64_t step, const Choice& choice);

/// The gradient of the table of a fused operator: each row of `src_out` becomes the sum, starting
/// from zero, of the weighted gradients of the members that read it. `by_source` groups the index,
/// which has `positions` entries, by those rows.
void sum_gradients_by_source(Runtime& runtime, const GradientProblem& problem,
                             const void* summaries, const Groups& by_source, int64_t positions,
                             const Choice& choice);

/// Sums the members, which have the accumulation type, and rounds once into `own_out`. This gives
/// the gradient of a broadcast source.
void sum_broadcast_gradients(Runtime& runtime, const GradientProblem& problem,
                             const Choice& choice);

/// Writes each list's winner, the first item that equals its minimum or maximum, to `own_out`,
/// which is int64. A member is reported as its `src_out` offset if `by_offset`, else as its
/// position in the index. The own value is reported as -1.
void find_winners(Runtime& runtime, const GradientProblem& problem, bool by_offset,
                  const Choice& choice);

}  // namespace strew::detail
