#pragma once

// Calling a family's gather, its mirror and their gradients, with or without a plan.

#include <map>

#include "tests/support/random_case.hpp"

namespace strew::test {

inline const std::vector<DType> real_types{DType::float16, DType::bfloat16, DType::float32,
                                           DType::float64};

inline bool is_defined(DType dtype, Reduce reduce) {
  return !(reduce == Reduce::mean && dtype == DType::boolean) &&
         !(reduce >= Reduce::amin && is_complex(dtype));
}

class Operands {
 public:
  Operands(Context& context, Family family, Picks picks, Bounds bounds, bool is_planned);

  [[nodiscard]] const Picks& picks() const { return picks_; }

  void gather(const Tensor& result, const ConstTensor& input, const GatherOptions& options) const;
  void gather_backward(const Tensor& input_grad, const ConstTensor& grad,
                       const GatherOptions& options) const;
  void scatter(const Tensor& input, const ConstTensor& src, const ScatterOptions& options) const;
  void scatter_backward(const Gradients& gradients, const ConstTensor& input,
                        const ConstTensor& src, const ConstTensor& grad,
                        const ScatterOptions& options) const;

 private:
  [[nodiscard]] const Index& index() const { return picks_.indices.at(0).value(); }
  [[nodiscard]] IndexPlan index_plan(Bounds bounds) const;

  Context& context_;
  Family family_;
  Picks picks_;
  std::optional<Plan> plan_;             // for slices
  std::optional<IndexPlan> index_plan_;  // for the other families
};

class StrategyTest : public testing::Test {
 protected:
  /// Runs `check` under each strategy, and counts those that were legal.
  void for_each_strategy(const std::function<void(Strategy)>& check);
  void expect_runs_up_to(Strategy last);

  Context context_;
  std::map<Strategy, int> runs_;
};

}  // namespace strew::test
