#include "apps/strew/split_steps.hpp"

#include <numeric>

#include "apps/strew/step_parts.hpp"
#include "ops/distributed/spread_edges.hpp"
#include "ops/distributed/spread_rows.hpp"
#include "ops/selection.hpp"

namespace strew::detail {
namespace {

RowRange rows_of(const Arguments& a, const char* key) {
  const PerRank counts = a.ranks->from_all(a.values.at(key).shape()[0]);
  const auto mine = counts.begin() + a.ranks->rank();
  const int64_t first = std::accumulate(counts.begin(), mine, int64_t{0});
  return {first, first + *mine};
}

/// Gives the plan: the same one always if the step is planned, and else a new one in each run.
template <class Make>
auto plan_source(const Arguments& a, const Make& make) {
  return [make, kept = a.options.plan ? make() : nullptr] { return kept ? kept : make(); };
}

auto row_plans(const char* name, Context& context, const Arguments& a, SpreadRows::Uses uses) {
  return plan_source(a, [=, &context, &a] {
    return std::make_shared<SpreadRows>(context, Spreading{name, a.ranks, a.options.bounds},
                                        *a.indices.front(), rows_of(a, "input"), uses);
  });
}

}  // namespace

Prepared split_index_select(Context& context, const Arguments& a) {
  const bool is_backward = a.values.contains("grad");
  const ConstTensor& input = input_of(a);
  const Tensor result = new_result(
      context, input.dtype(),
      is_backward ? input.shape()
                  : shape_of_slices(input.shape(), 0, a.indices.front()->values().shape()));
  Prepared step = with_results(a, {result});
  step.run = [=, &context, &a, options = gather_options(a.options),
              plan = row_plans(is_backward ? "index_select_backward" : "index_select", context, a,
                               {!is_backward, is_backward})] {
    if (is_backward) return plan()->gather_backward(context, result, grad_of(a), options);
    plan()->gather(context, result, input, options);
  };
  return step;
}

Prepared split_index_reduce(Context& context, const Arguments& a) {
  const ScatterOptions options = scatter_options(a.options, {});
  if (!a.values.contains("grad")) {
    Prepared step = updating_input(context, a);
    step.run = [options, &context, &a, result = step.results.front(),
                plan = row_plans("index_reduce", context, a, {false, true})] {
      plan()->reduce(context, result, a.values.at("src"), options);
    };
    return step;
  }
  Prepared step = with_results(a, {});
  step.run = [options, &context, &a, gradients = new_gradients(context, a, step),
              plan = row_plans("index_reduce_backward", context, a, {true, true})] {
    plan()->reduce_backward(context, gradients, input_of(a), a.values.at("src"), grad_of(a),
                            options);
  };
  return step;
}

Prepared split_gather_scatter(Context& context, const Arguments& a) {
  const bool is_backward = a.values.contains("grad");
  const auto plan = plan_source(a, [is_backward, &context, &a] {
    const RowRange owned = rows_of(a, "input");
    const char* const name =
        is_backward && !a.options.plan ? "gather_scatter_backward" : "gather_scatter";
    return std::make_shared<SpreadEdges>(context, Spreading{name, a.ranks, a.options.bounds},
                                         *a.indices.front(), owned, *a.indices.back(),
                                         rows_of(a, "src"), is_backward);
  });
  const FusedOptions options = fused_options(a, {});
  if (!is_backward) {
    Prepared step = updating_input(context, a);
    step.run = [plan, options, &context, &a, result = step.results.front()] {
      plan()->reduce(context, result, a.values.at("src"), options);
    };
    return step;
  }
  Prepared step = with_results(a, {});
  step.run = [plan, options, &context, &a, gradients = new_gradients(context, a, step)] {
    plan()->reduce_backward(context, gradients, input_of(a), a.values.at("src"), grad_of(a),
                            options);
  };
  return step;
}

}  // namespace strew::detail
