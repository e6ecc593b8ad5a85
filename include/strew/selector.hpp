#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "strew/gradients.hpp"

/// \file
/// One interface to all gathers, scatters and fused operators, planned or not, for code that learns
/// only at run time which of them to call. See docs/operators.md.

namespace strew {

namespace detail {
class Call;
struct FusedOperands;
struct Selection;
struct SelectorPlan;
}  // namespace detail

/// A way in which index operands pick from a table. A gather and the scatter that mirrors it share
/// a family, which is named for the gather. The last three are the fused operators.
enum class Family : std::uint8_t {
  gather,
  index_select,
  index,
  take,
  gather_nd,
  masked_select,
  segment_reduce,
  embedding_bag,
  gather_scatter,
};

constexpr bool is_fused(Family family) { return family >= Family::segment_reduce; }

struct OperatorNames {
  std::string_view forward{};
  std::string_view backward{};
};

struct FamilyTraits {
  OperatorNames gather;  ///< empty for a fused operator
  OperatorNames reduce;  ///< the scatter, or the fused operator
  Reduce default_reduce;
  std::optional<Bounds> default_bounds;  ///< none if it has only a mask or offsets
};

// clang-format off
/// In the order of `Family`.
inline constexpr std::array<FamilyTraits, 9> family_traits{{
    {{"gather", "gather_backward"}, {"scatter", "scatter_backward"}, Reduce::assign, Bounds::strict},
    {{"index_select", "index_select_backward"}, {"index_reduce", "index_reduce_backward"}, Reduce::sum, Bounds::strict},
    {{"index", "index_backward"}, {"index_put", "index_put_backward"}, Reduce::assign, Bounds::error},
    {{"take", "take_backward"}, {"put", "put_backward"}, Reduce::assign, Bounds::error},
    {{"gather_nd", "gather_nd_backward"}, {"scatter_nd", "scatter_nd_backward"}, Reduce::assign, Bounds::error},
    {{"masked_select", "masked_select_backward"}, {"masked_scatter", "masked_scatter_backward"}, Reduce::assign, {}},
    {{}, {"segment_reduce", "segment_reduce_backward"}, Reduce::sum, {}},
    {{}, {"embedding_bag", "embedding_bag_backward"}, Reduce::sum, Bounds::strict},
    {{}, {"gather_scatter", "gather_scatter_backward"}, Reduce::sum, Bounds::strict},
}};
// clang-format on

/// The names of the family's operators, and their default `reduce` and `bounds`.
constexpr const FamilyTraits& traits_of(Family family) {
  return family_traits.at(static_cast<std::size_t>(family));
}

struct IndexPlanOptions {
  std::optional<Bounds> bounds{};
  PlanUse use = PlanUse::all;
};

/// A family and its index operands. Like a std::span it only refers to the operands, which must
/// outlive it; a planned one owns a copy. Its members take the remaining operands of the family's
/// operators, and behave as these do.
///
///     const strew::Indices operands{index};
///     const strew::Selector by(strew::Family::index_select, operands, 0);
///     by.gather(context, rows, table);  // index_select
///     by.reduce(context, table, rows);  // index_reduce
///     const strew::Selector plan = by.planned(context, {row_count});
class Selector {
 public:
  /// `indices` has the index operands in the order of the operator's signature, or the entries of
  /// the subscript for Family::index. `dim` is the operator's `dim` or `batch_dims`, if it has one.
  Selector(Family family, const Indices& indices, int dim = 0);
  /// For a family that takes one index, mask or vector of offsets.
  Selector(Family family, const Index& index, int dim = 0);
  Selector(Family, Indices&&, int = 0) = delete;  // it would refer to a temporary
  Selector(Family, Index&&, int = 0) = delete;

  /// The same selector as a plan; see strew/plan.hpp. `extents` are those that the family's plan
  /// class takes: the table's shape for an IndexPlan, else {extent} or {extent, src_extent}. The
  /// plan of a fused operator serves every `use`.
  [[nodiscard]] Selector planned(Context& context, const Shape& extents,
                                 const IndexPlanOptions& options = {}) const;

  [[nodiscard]] Family family() const { return family_; }

  /// The shape that the gather from `table`, or the fused operator, gives. It blocks if it has to
  /// count a mask. For Family::gather_scatter, `table` is `input`.
  [[nodiscard]] Shape result_shape(Context& context, const ConstTensor& table) const;
  /// The part of that shape that a plan fixes: all of it for an IndexPlan, and otherwise the
  /// extents that replace the indexed dimension. Throws if the selector is not planned.
  [[nodiscard]] Shape planned_shape() const;

  ///@{
  /// Runs the family's gather, or its gradient. Not for the fused operators.
  void gather(Context& context, const Tensor& result, const ConstTensor& input,
              const GatherOptions& options = {}) const;
  void gather_backward(Context& context, const Tensor& input_grad, const ConstTensor& grad,
                       const GatherOptions& options = {}) const;
  ///@}
  /// As `index_select_sparse_backward`. Only for Family::index_select.
  std::int64_t gather_sparse_backward(Context& context, const Tensor& rows, const Tensor& sums,
                                      std::int64_t extent, const ConstTensor& grad,
                                      const GatherOptions& options = {}) const;

  /// Runs the scatter or the fused operator; only the latter may have `weights`. For bags and
  /// segments, `input` is the result and `src` is the table.
  void reduce(Context& context, const Tensor& input, const ConstTensor& src,
              const ScatterOptions& options = {},
              const std::optional<ConstTensor>& weights = {}) const;
  /// The gradients of `reduce`. For bags and segments, `input` is not read, and the table's
  /// gradient is `gradients.src`.
  void reduce_backward(Context& context, const Gradients& gradients, const ConstTensor& input,
                       const ConstTensor& src, const ConstTensor& grad,
                       const ScatterOptions& options = {},
                       const std::optional<ConstTensor>& weights = {}) const;

 protected:
  [[nodiscard]] const detail::SelectorPlan& plan() const;

 private:
  Selector(Family family, int dim, std::shared_ptr<const detail::SelectorPlan> plan);

  /// The family's, but with the names of a plan's members if it is planned.
  [[nodiscard]] const FamilyTraits& traits() const;
  [[nodiscard]] const OperatorNames& gather_names() const;
  /// `use` is the part of a plan that the call needs.
  [[nodiscard]] detail::Selection select(const detail::Call& call, const Shape& table, PlanUse use,
                                         bool writes_table = false) const;
  [[nodiscard]] detail::FusedOperands fused_operands() const;

  Family family_;
  int dim_;
  std::array<const Index*, 2> operands_{};
  const Indices* subscript_ = nullptr;
  std::shared_ptr<const detail::SelectorPlan> plan_;
};

}  // namespace strew
