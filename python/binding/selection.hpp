#pragma once

// One way to call all operators and plans, so that Python needs only one derivative for the gathers
// and one for the rest.

#include <variant>

#include "python/binding/options.hpp"
#include "python/binding/snapshots.hpp"
#include "strew/strew.hpp"

namespace strew::python {

/// A call's index operands, in the order of its signature, or a plan that was made of them.
class Selection {
 public:
  explicit Selection(Indices indices) : source_(std::move(indices)) {}

  /// `table` gives an IndexPlan its shape. The others take `extents`: that of the indexed
  /// dimension, and for Family::gather_scatter also that of `src`.
  [[nodiscard]] Selection planned(Context& context, const Options& options, PlanUse use,
                                  const ConstTensor& table, const Shape& extents) const;

  /// Replaces the indices with their snapshots. A plan has its own copy.
  void steady(Context& context, Snapshots& snapshots);

  [[nodiscard]] bool has_mask() const;
  /// False if they would slow a scatter of `src` noticeably: one of narrow rows does little more
  /// than read its indices.
  [[nodiscard]] bool affords_snapshots(const Options& options, const ConstTensor& src) const;

  /// What the gather of an IndexPlan gives. Empty for the others.
  [[nodiscard]] Shape planned_shape() const;

  /// What a gather from `table` gives, or the bags or segments of it. Not for plans.
  [[nodiscard]] Shape result_shape(Context& context, const Options& options,
                                   const ConstTensor& table) const;

  void gather(Context& context, const Options& options, const Tensor& result,
              const ConstTensor& input) const;
  void gather_backward(Context& context, const Options& options, const Tensor& input_grad,
                       const ConstTensor& grad) const;

  /// The scatters and the fused operators. For bags and segments, `input` is the result, and `src`
  /// is the table.
  void scatter(Context& context, const Options& options, const Tensor& input,
               const ConstTensor& src) const;
  void scatter_backward(Context& context, const Options& options, Gradients gradients,
                        const ConstTensor& input, const ConstTensor& src,
                        const ConstTensor& grad) const;

 private:
  using Source = std::variant<Indices, Plan, IndexPlan, BagPlan, EdgePlan>;

  explicit Selection(Source source) : source_(std::move(source)) {}

  /// Only a plan has a `scatter_nd` with batch dimensions.
  [[nodiscard]] bool needs_plan(const Options& options) const;

  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&source_);
  }
  [[nodiscard]] const Indices& indices() const { return std::get<Indices>(source_); }
  [[nodiscard]] const Index& index(std::size_t place = 0) const {
    return indices().at(place).value();
  }
  [[nodiscard]] const ConstTensor& mask() const { return index().values(); }

  Source source_;
};

}  // namespace strew::python
