#include "apps/strew/steps.hpp"

#include "apps/strew/step_parts.hpp"
#include "framework/core/names.hpp"

namespace strew::detail {
namespace {

Select select_for(const char* name, Selector selector, Context& context, const Arguments& a,
                  bool with_groups) {
  if (!a.options.plan) return selector(a);
  return planned(name, context, input_of(a).shape(), selector(a), a.options.bounds, with_groups);
}

Prepared sparse_step(Context& context, const Arguments& a) {
  const char* const name = "index_select_sparse_backward";
  const ConstTensor& input = input_of(a);
  const Shape table = input.rank() > 0 ? input.shape() : Shape{1};
  const Select unplanned = by_slices(a.options.dim, a.indices.at(0).value());
  const Select select =
      a.options.plan ? planned(name, context, table, unplanned, a.options.bounds, true) : unplanned;
  Shape shape = table;
  const int dim = as_operator(name, [&] {
    Call(context).differentiates(input, "input");
    return checked_dim(a.options.dim, table);
  });
  shape[dim] = count_distinct(name, context, table, select, a.options.bounds);
  const Tensor rows = new_result(context, DType::int64, {shape[dim]});
  const Tensor sums = new_result(context, input.dtype(), shape);
  Prepared step = with_results(a, {rows, sums});
  step.run = [=, &context, &a] {
    sparse_backward_by(name, context, rows, sums, table[dim], dim, select, grad_of(a),
                       gather_options(a.options));
  };
  return step;
}

const ConstTensor& source_of(Fused op, const Arguments& a) {
  return a.values.at(op == Fused::embedding_bag ? "input" : "src");
}

Shape result_shape(Fused op, const Arguments& a) {
  if (op == Fused::gather_scatter) return input_of(a).shape();
  return segments_shape(op, source_of(op, a), a.indices.at(0).value());
}

/// A step's links, with the plan that they may refer to.
struct StepLinks {
  LinkOperands operands;
  std::shared_ptr<const Links> plan{};

  StepLinks(Fused op, Context& context, const Arguments& a)
      : operands{op, &a.indices.front().value(),
                 a.indices.size() > 1 ? &a.indices.back().value() : nullptr} {
    if (!a.options.plan) return;
    plan = plan_links(context, operands, result_shape(op, a), source_of(op, a).shape(),
                      a.options.bounds);
    operands.kept = plan.get();
  }
};

}  // namespace

Prepared gather_step(const char* name, Selector selector, Context& context, const Arguments& a) {
  const Select select = select_for(name, selector, context, a, false);
  const Tensor result = new_result(context, input_of(a).dtype(),
                                   selected_shape(name, context, input_of(a).shape(), select));
  Prepared step = with_results(a, {result});
  step.run = [=, &context, &input = input_of(a), options = gather_options(a.options)] {
    gather_by(name, context, result, input, select, options);
  };
  return step;
}

Prepared gather_backward_step(const char* name, Selector selector, Context& context,
                              const Arguments& a) {
  if (a.options.sparse) return sparse_step(context, a);
  const std::string backward = text(name, "_backward");
  const Select select = select_for(backward.c_str(), selector, context, a, true);

  const Tensor result = new_result(context, input_of(a).dtype(), input_of(a).shape());
  Prepared step = with_results(a, {result});
  step.run = [=, &context, &grad = grad_of(a), options = gather_options(a.options)] {
    gather_backward_by(backward.c_str(), context, result, select, grad, options);
  };
  return step;
}

Prepared nonzero_step(Context& context, const Arguments& a) {
  if (const Strategy forced = a.options.strategy; forced > Strategy::scalar) {
    reject("nonzero: strategy ", name_of(forced), " is not legal here: there is only scalar");
  }
  const Tensor result = new_result(context, DType::int64, nonzero_shape(context, input_of(a)));
  return {{result}, [=, &context, &a] { nonzero(context, result, input_of(a)); }};
}

Prepared scatter_step(const Mirror& op, Selector selector, Context& context, const Arguments& a) {
  Prepared step = updating_input(context, a);
  step.run = [op, &context, &src = a.values.at("src"), result = step.results.front(),
              select = select_for(op.name, selector, context, a, true),
              options = scatter_options(a.options, step.results)] {
    scatter_by(op, context, result, select, src, options);
  };
  return step;
}

Prepared scatter_backward_step(const Mirror& op, Selector selector, Context& context,
                               const Arguments& a) {
  Prepared step = with_results(a, {});
  step.run = [op, &context, &a, gradients = new_gradients(context, a, step),
              select = select_for(op.backward_name, selector, context, a, true)] {
    scatter_backward_by(op, context, gradients, input_of(a), select, a.values.at("src"), grad_of(a),
                        scatter_options(a.options, {}));
  };
  return step;
}

Prepared fused_step(Fused op, Context& context, const Arguments& a) {
  const ConstTensor& source = source_of(op, a);
  Prepared step =
      op == Fused::gather_scatter
          ? updating_input(context, a)
          : reducing_into(context, a, new_result(context, source.dtype(), result_shape(op, a)));
  step.run = [&context, &source, result = step.results.front(), links = StepLinks(op, context, a),
              options = fused_options(a, step.results)] {
    reduce_links(context, links.operands, result, source, options);
  };
  return step;
}

Prepared fused_backward_step(Fused op, Context& context, const Arguments& a) {
  Prepared step = with_results(a, {});
  step.run = [op, &context, &a, gradients = new_gradients(context, a, step),
              links = StepLinks(op, context, a)] {
    reduce_links_backward(context, links.operands, gradients,
                          op == Fused::gather_scatter ? &input_of(a) : nullptr, source_of(op, a),
                          grad_of(a), fused_options(a, {}));
  };
  return step;
}

}  // namespace strew::detail
