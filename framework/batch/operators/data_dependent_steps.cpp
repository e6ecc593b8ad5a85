#include "framework/batch/operators/data_dependent_steps.hpp"

#include "framework/batch/operators/families.hpp"
#include "ops/core/names.hpp"
#include "ops/core/runtime.hpp"
#include "ops/core/window.hpp"

namespace strew::detail {

Prepared nonzero_step(Context& context, const Arguments& a) {
  if (const Strategy forced = a.options.strategy; forced > Strategy::scalar) {
    reject("nonzero: strategy ", name_of(forced), " is not legal here: there is only scalar");
  }
  const Tensor result = new_result(context, DType::int64, nonzero_shape(context, input_of(a)));
  return {{result}, [=, &context, &a] { nonzero(context, result, input_of(a)); }};
}

Prepared sparse_gradient_step(Context& context, const Arguments& a) {
  static constexpr std::string_view name = "index_select_sparse_backward";
  const ConstTensor& input = input_of(a);
  const Index& index = family::index_of(a);
  if (!is_real_float(input.dtype()))
    reject(name, ": only real floating types have gradients, and input is ",
           name_of(input.dtype()));
  const int dim = with_operator_name(name, [&] { return family::Slices::dim(context, a); });
  Shape shape = at_least_1d(input.shape());
  const int64_t extent = shape[dim];

  // Even an unplanned step needs a plan, to count the rows of its results.
  std::optional<Plan> plan;
  if (Runtime& runtime = Runtime::of(context); runtime.is_dry()) {
    runtime.assumed_max_count = true;
    shape[dim] = min(extent, index.values().size());
  } else {
    plan =
        with_operator_name(name, [&] { return family::Slices::plan(context, a, PlanUse::reduce); });
    shape[dim] = plan->distinct_rows();
  }
  if (!a.options.plan) plan.reset();

  const Tensor rows = new_result(context, DType::int64, {shape[dim]});
  const Tensor sums = new_result(context, input.dtype(), shape);
  Prepared step = with_results(a, {rows, sums});
  step.run = [=, &context, &index, &grad = grad_of(a), options = gather_options(a.options)] {
    if (plan)
      return with_operator_name(
          name, [&] { plan->gather_sparse_backward(context, rows, sums, grad, options); });
    index_select_sparse_backward(context, rows, sums, extent, dim, index, grad, options);
  };
  return step;
}

}  // namespace strew::detail
