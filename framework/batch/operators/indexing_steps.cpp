#include "framework/batch/operators/indexing_steps.hpp"

#include "framework/batch/operators/step_helpers.hpp"
#include "ops/core/names.hpp"
#include "ops/core/runtime.hpp"
#include "ops/core/window.hpp"

namespace strew::detail {
namespace {

/// The `dim` of a step of Family::index_select, made non-negative.
int sliced_dim(const Arguments& a) {
  index_select_shape(input_of(a), a.options.dim,
                     index_of(a));  // refuses a dim that is out of range
  return a.options.dim + (a.options.dim < 0 ? std::max(input_of(a).rank(), 1) : 0);
}

/// A step's index operands, as a Selector takes them.
class StepSelector {
 public:
  StepSelector(Family family, const Arguments& a)
      : family_(family),
        indices_(family == Family::masked_select ? Indices{Index(a.values.at("mask"))} : a.indices),
        dim_(family == Family::gather_nd ? a.options.batch_dims : a.options.dim) {
    if (family == Family::embedding_bag)
      std::swap(indices_[0], indices_[1]);  // a step has the offsets first
  }

  [[nodiscard]] Selector get() const { return {family_, indices_, dim_}; }

  /// Returns a function that runs call(selector). A planned step builds its plan here, untimed.
  template <class Call>
  std::function<void()> bind(const OperatorNames& names, Context& context, const Arguments& a,
                             PlanUse use, const Call& call) const {
    if (!a.options.plan) return [call, self = *this] { call(self.get()); };
    const std::string_view name = is_backward(a) ? names.backward : names.forward;
    const Selector plan = with_operator_name(is_fused(family_) ? names.forward : name, [&] {
      return plan_for(a, [&] { return planned(context, a, {a.options.bounds, use}); });
    });
    return [=] { with_operator_name(name, [&] { call(plan); }); };
  }

 private:
  Selector planned(Context& context, const Arguments& a, const IndexPlanOptions& options) const {
    const Shape& table = (family_ == Family::segment_reduce ? src_of(a) : input_of(a)).shape();
    if (family_ == Family::index_select) {
      const int dim = sliced_dim(a);
      return Selector(family_, indices_, dim).planned(context, {at_least_1d(table)[dim]}, options);
    }
    Shape extents = is_fused(family_) ? Shape{table[0]} : table;
    if (family_ == Family::gather_scatter) extents.push_back(src_of(a).shape()[0]);
    return get().planned(context, extents, options);
  }

  Family family_;
  Indices indices_;
  int dim_;
};

/// The gradient of `index_select` with `sparse = true`.
Prepared sparse_gradient_step(Context& context, const Arguments& a) {
  static constexpr std::string_view name = "index_select_sparse_backward";
  const ConstTensor& input = input_of(a);
  const Index& index = index_of(a);
  if (!is_real_float(input.dtype()))
    reject(name, ": only real floating types have gradients, and input is ",
           name_of(input.dtype()));
  const int dim = with_operator_name(name, [&] { return sliced_dim(a); });
  Shape shape = at_least_1d(input.shape());
  const int64_t extent = shape[dim];

  // Even an unplanned step needs a plan, to count the rows of its results.
  Selector selector(Family::index_select, index, dim);
  if (Runtime& runtime = Runtime::of(context); runtime.is_dry()) {
    runtime.assumed_max_count = true;
    shape[dim] = min(extent, index.values().size());
  } else {
    const Plan plan = with_operator_name(name, [&] {
      return Plan(context, index, extent, {dim, a.options.bounds, PlanUse::reduce});
    });
    shape[dim] = plan.distinct_rows();
    if (a.options.plan) selector = plan;
  }

  const Tensor rows = new_result(context, DType::int64, {shape[dim]});
  const Tensor sums = new_result(context, input.dtype(), shape);
  Prepared step = with_results(a, {rows, sums});
  step.run = [=, &context, &grad = grad_of(a), options = gather_options(a.options)] {
    with_operator_name(
        name, [&] { selector.gather_sparse_backward(context, rows, sums, extent, grad, options); });
  };
  return step;
}

}  // namespace

Prepared gather_step(Family family, Context& context, const Arguments& a) {
  if (is_backward(a) && a.options.sparse) return sparse_gradient_step(context, a);
  const StepSelector selector(family, a);
  const ConstTensor& input = input_of(a);
  const ConstTensor* const grad = is_backward(a) ? &grad_of(a) : nullptr;
  const Tensor result =
      new_result(context, input.dtype(),
                 is_backward(a) ? input.shape() : selector.get().result_shape(context, input));
  const GatherOptions options = gather_options(a.options);
  Prepared step = with_results(a, {result});
  step.run = selector.bind(traits_of(family).gather, context, a,
                           is_backward(a) ? PlanUse::reduce : PlanUse::gather,
                           [=, &context](const Selector& by) {
                             if (grad != nullptr)
                               return by.gather_backward(context, result, *grad, options);
                             by.gather(context, result, input, options);
                           });
  return step;
}

Prepared reduce_step(Family family, Context& context, const Arguments& a) {
  const StepSelector selector(family, a);
  const OperatorNames& names = traits_of(family).reduce;
  const bool reduces_bags = family == Family::segment_reduce || family == Family::embedding_bag;
  const ConstTensor& src = family == Family::embedding_bag ? input_of(a) : src_of(a);
  const std::optional<ConstTensor> weights = weights_of(a);
  if (is_backward(a)) {
    Prepared step = with_results(a, {});
    Gradients gradients = new_gradients(context, a, step);
    if (family == Family::embedding_bag) std::swap(gradients.input, gradients.src);
    const ConstTensor input = reduces_bags ? ConstTensor() : input_of(a);
    const ScatterOptions options = scatter_options(a.options, {});
    step.run = selector.bind(
        names, context, a, PlanUse::all, [=, &context, &grad = grad_of(a)](const Selector& by) {
          by.reduce_backward(context, gradients, input, src, grad, options, weights);
        });
    return step;
  }
  const auto new_bags = [&] {
    return new_result(context, src.dtype(), selector.get().result_shape(context, src));
  };
  Prepared step = reduces_bags ? reducing_into(context, a, new_bags()) : updating_input(context, a);
  const Tensor& result = step.results.front();
  const ScatterOptions options = scatter_options(a.options, step.results);
  step.run = selector.bind(names, context, a, PlanUse::reduce, [=, &context](const Selector& by) {
    by.reduce(context, result, src, options, weights);
  });
  return step;
}

Prepared nonzero_step(Context& context, const Arguments& a) {
  if (const Strategy forced = a.options.strategy; forced > Strategy::scalar) {
    reject("nonzero: strategy ", name_of(forced), " is not legal here: there is only scalar");
  }
  const Tensor result = new_result(context, DType::int64, nonzero_shape(context, input_of(a)));
  return {{result}, [=, &context, &a] { nonzero(context, result, input_of(a)); }};
}

}  // namespace strew::detail
