#include "framework/batch/operators/split_steps.hpp"

#include <numeric>

#include "framework/batch/operators/step_helpers.hpp"
#include "ops/mpi/mpi_ranks.hpp"
#include "strew/distributed.hpp"

namespace strew::detail {
namespace {

MPI_Comm communicator_of(const Arguments& a) {
  return dynamic_cast<const MpiRanks&>(*a.ranks).communicator();
}

RowRange rows_of(const Arguments& a, const char* key) {
  const PerRank counts = a.ranks->allgather(a.values.at(key).shape()[0]);
  const auto mine = counts.begin() + a.ranks->rank();
  const int64_t first = std::accumulate(counts.begin(), mine, int64_t{0});
  return {first, first + *mine};
}

/// Binds call(plan), with one plan if the step is planned, and else a new one in each run.
template <class MakePlan, class Call>
std::function<void()> bind_plan(const char* op, const Arguments& a, const MakePlan& make_plan,
                                const Call& call) {
  // A plan uses its own communicator, on which it would wait forever for a rank that has already
  // failed. So the ranks check for failures first.
  const auto collective = [name = text(op, is_backward(a) ? "_backward" : ""),
                           &a](const auto& work) {
    a.ranks->check_for_failures();
    return with_operator_name(name, work);
  };
  if (!a.options.plan) return [=] { collective([&] { call(make_plan()); }); };
  return [=, plan = plan_for(a, [&] { return collective(make_plan); })] {
    collective([&] { call(plan); });
  };
}

auto row_plan_maker(Context& context, const Arguments& a, PlanUse use) {
  return [&context, &a, use, owned = rows_of(a, "input")] {
    return DistributedPlan(context, communicator_of(a), index_of(a), owned,
                           {.bounds = a.options.bounds, .use = use});
  };
}

Prepared split_index_select(Context& context, const Arguments& a) {
  const ConstTensor& input = input_of(a);
  const Tensor result = new_result(
      context, input.dtype(),
      is_backward(a) ? input.shape() : index_select_shape(input, a.options.dim, index_of(a)));
  Prepared step = with_results(a, {result});
  step.run =
      bind_plan("index_select", a,
                row_plan_maker(context, a, is_backward(a) ? PlanUse::reduce : PlanUse::gather),
                [=, &context, &a, options = gather_options(a.options)](const auto& plan) {
                  if (is_backward(a))
                    return plan.gather_backward(context, result, grad_of(a), options);
                  plan.gather(context, result, input, options);
                });
  return step;
}

/// `index_reduce` and `gather_scatter`, whose plans have the same members.
template <class MakePlan, class Options>
Prepared split_reduction(const char* op, Context& context, const Arguments& a,
                         const MakePlan& make_plan, const Options& options) {
  if (!is_backward(a)) {
    Prepared step = updating_input(context, a);
    step.run = bind_plan(op, a, make_plan,
                         [options, &context, &a, result = step.results.front()](const auto& plan) {
                           plan.reduce(context, result, src_of(a), options);
                         });
    return step;
  }
  Prepared step = with_results(a, {});
  step.run = bind_plan(
      op, a, make_plan,
      [options, &context, &a, gradients = new_gradients(context, a, step)](const auto& plan) {
        plan.reduce_backward(context, gradients, input_of(a), src_of(a), grad_of(a), options);
      });
  return step;
}

PlanUse use_of_reduction(const Arguments& a) {
  return is_backward(a) ? PlanUse::all : PlanUse::reduce;
}

Prepared split_index_reduce(Context& context, const Arguments& a) {
  return split_reduction("index_reduce", context, a,
                         row_plan_maker(context, a, use_of_reduction(a)),
                         scatter_options(a.options, {}));
}

Prepared split_gather_scatter(Context& context, const Arguments& a) {
  const RowRange owned = rows_of(a, "input");
  const RowRange src_owned = rows_of(a, "src");
  const auto make_plan = [=, &context, &a] {
    return DistributedEdgePlan(context, communicator_of(a), *a.indices.front(), owned,
                               *a.indices.back(), src_owned,
                               {.bounds = a.options.bounds, .use = use_of_reduction(a)});
  };
  const StepOptions& o = a.options;
  const FusedOptions options{
      weights_of(a), o.reduce.value_or(Reduce::sum), o.include_self, o.bounds, o.order, o.strategy};
  return split_reduction("gather_scatter", context, a, make_plan, options);
}

}  // namespace

Operator::Prepare split_step_of(std::string_view op) {
  if (op == "index_select") return split_index_select;
  if (op == "index_reduce") return split_index_reduce;
  if (op == "gather_scatter") return split_gather_scatter;
  return {};
}

}  // namespace strew::detail
