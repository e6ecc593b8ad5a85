// The scatters and their gradients.

#include "ops/api/fused.hpp"
#include "ops/core/copy.hpp"
#include "ops/core/layout.hpp"
#include "ops/core/names.hpp"
#include "ops/lowering/lower_gradients.hpp"
#include "ops/lowering/lowering.hpp"
#include "ops/selection/opaque.hpp"
#include "ops/selection/scratch.hpp"
#include "strew/selector.hpp"

namespace strew {

using namespace detail;

namespace {

/// The strides of `src` over the selection's shape. A scalar fits any shape. Otherwise `src` must
/// have that shape, except that it broadcasts in `index_put`, and may be larger in `scatter` and
/// `masked_scatter`. For `masked_scatter`, the caller has flattened it.
Shape fitted_strides(Family family, const ConstTensor& src, const Shape& shape) {
  if (src.rank() == 0 || family == Family::index) {
    const auto strides = broadcast_strides(src, shape);
    if (!strides) reject("src has shape ", src.shape(), ", which does not broadcast to ", shape);
    return *strides;
  }
  if (family == Family::masked_select) {
    if (src.size() < shape[0])
      reject("src has ", src.size(), " elements, but mask selects ", shape[0]);
  } else if (family == Family::gather) {
    if (element_count(shape) == 0 || (shape.rank() == 0 && src.rank() == 1 && src.size() > 0)) {
      return filled_shape(shape.rank(), 0);
    }
    if (src.rank() != shape.rank() ||
        !std::equal(shape.begin(), shape.end(), src.shape().begin(), std::less_equal<>{})) {
      reject("src has shape ", src.shape(),
             ", but must be a scalar or at least as large as index, ", shape,
             ", in each dimension");
    }
  } else if (src.shape() != shape) {
    reject("src has shape ", src.shape(), ", but must be a scalar or have shape ", shape);
  }
  return src.strides();
}

bool is_read_flat(Family family, const ConstTensor& src) {
  return family == Family::masked_select && src.rank() > 0;
}

ConstTensor fitted_source(const Call& call, Family family, const ConstTensor& src,
                          const Shape& shape) {
  ConstTensor source = call.values(src, "src");
  if (is_read_flat(family, src)) source = flattened(call.runtime(), source);
  return restrided(source, shape, fitted_strides(family, source, shape));
}

Reduction reduction_of(Family family, DType dtype, const ScatterOptions& options) {
  const Reduce reduce = options.reduce.value_or(traits_of(family).default_reduce);
  if (family == Family::masked_select && reduce != Reduce::assign) {
    reject("it only assigns, but reduce is ", name_of(reduce));
  }
  check_reduction(dtype, reduce, options.order);
  return {reduce,        options.include_self ? InitialValue::self : InitialValue::none,
          false,         options.bounds,
          options.order, options.strategy};
}

FusedOptions with_weights(const ScatterOptions& options,
                          const std::optional<ConstTensor>& weights) {
  return {weights,
          options.reduce.value_or(Reduce::sum),
          options.include_self,
          options.bounds,
          options.order,
          options.strategy,
          options.winners};
}

void assign_opaque(Runtime& runtime, const Selection& selection, const Tensor& table,
                   const ConstTensor& source, Reduction reduction) {
  // With Order::any, the words of one struct could come from different contributions.
  reduction.order = Order::fixed;
  const OpaqueWords words(table, source);
  run_scatter(runtime, select_words(selection, words), words.of(table), words.of(source),
              reduction);
}

/// Computes the gradients of one scatter. `own_out`, the gradient of `input`, starts as a copy of
/// `grad`.
struct ScatterGradients {
  Runtime& runtime;
  const Selection& selection;
  const Reduction& reduction;
  const ConstTensor& own;
  const ConstTensor& source;
  const ConstTensor& grad;
  const Tensor* own_out;

  /// `src_out` is the whole gradient of src, and `fitted` its part that has the selection's shape.
  void write(const Tensor* src_out, const Tensor* fitted) const {
    const bool repeats = fitted != nullptr && without_broadcast(*fitted).size() < fitted->size();
    if (fitted != nullptr && !repeats && fitted->size() < src_out->size())
      fill_with_zeros(runtime, *src_out);
    if (reduction.reduce == Reduce::sum && !repeats) return write_for_sum(fitted);
    if (reduction.reduce == Reduce::mean && !repeats && fitted != nullptr)
      return write_for_mean(*fitted);
    if (!repeats) return write_for_any_reduction(fitted);
    const Tensor items = scratch_tensor(runtime, accumulation_type(grad.dtype()), selection.shape);
    write_for_any_reduction(&items);
    sum_over_broadcast(runtime, *fitted, items, reduction.order, reduction.strategy);
  }

  /// The gradient of a sum's source is a gather of `grad`, which needs no groups.
  void write_for_sum(const Tensor* src_out) const {
    const bool clears_own = own_out != nullptr && reduction.own == InitialValue::none;
    if (clears_own) {
      run_scatter(runtime, selection, *own_out,
                  broadcast_zeros(runtime, grad.dtype(), selection.shape),
                  {.reduce = Reduce::assign, .bounds = reduction.bounds});
    }
    if (src_out != nullptr) {
      run_gather(runtime, selection, *src_out, grad,
                 {.bounds = reduction.bounds, .strategy = reduction.strategy});
    } else if (!clears_own) {
      IndexResolver(runtime, selection, grad.strides(), reduction.bounds).validate();
    }
  }

  /// All members of a list get the same gradient from a mean, so it is divided once and then
  /// gathered.
  void write_for_mean(const Tensor& src_out) const {
    const Grouping grouping = group(runtime, selection, reduction.bounds);
    const bool reuses_own_out = own_out != nullptr && own_values() != nullptr;
    const Tensor member_gradients =
        reuses_own_out ? *own_out : scratch_tensor(runtime, grad.dtype(), grad.shape());
    const auto problem_writing = [&](const Tensor* out) {
      return gradient_problem(grouping, {own_values(), &grad, out, &source}, Reduce::mean);
    };
    const GradientProblem problem = problem_writing(&member_gradients);
    const Choice choice = auxiliary_choice(runtime, problem, reduction.strategy);
    write_mean_gradients(runtime, problem, choice);
    if (own_out != nullptr && !reuses_own_out)
      write_source_gradients(runtime, problem_writing(own_out), nullptr, false, choice);
    run_gather(runtime, selection, src_out, member_gradients,
               {.bounds = reduction.bounds, .strategy = reduction.strategy});
  }

  [[nodiscard]] const ConstTensor* own_values() const {
    return reduction.own == InitialValue::self ? &own : nullptr;
  }

  /// The general case: summarises each list, and then writes the gradient of each member.
  void write_for_any_reduction(const Tensor* src_out) const {
    const Grouping grouping = group(runtime, selection, reduction.bounds);
    if (src_out != nullptr && grouping.groups.members < grouping.positions())
      fill_with_zeros(runtime, *src_out);
    const GradientProblem problem = gradient_problem(
        grouping, {own_values(), &grad, own_out, &source, src_out}, reduction.reduce);
    const Choice choice = choose_for_gradients(runtime, problem, reduction.strategy);
    const bool writes_wide = src_out != nullptr && src_out->dtype() != grad.dtype();
    write_source_gradients(runtime, problem, summarise_lists(runtime, problem, choice), writes_wide,
                           choice);
  }
};

}  // namespace

void Selector::reduce(Context& context, const Tensor& input, const ConstTensor& src,
                      const ScatterOptions& options,
                      const std::optional<ConstTensor>& weights) const {
  if (is_fused(family_))
    return fused_reduce(context, fused_operands(), input, src, with_weights(options, weights));
  as_operator(traits().reduce.forward, [&] {
    if (weights) reject("it takes no weights");
    Call call(context, input, "input", Elements::any);
    Runtime& runtime = call.runtime();
    const Reduction reduction = reduction_of(family_, input.dtype(), options);
    const std::optional<Tensor> winners = options.winners.tensor();
    if (winners) expect_winners(call, *winners, input.shape(), reduction.reduce);
    const Selection selection = select(call, input.shape(), PlanUse::reduce, /*writes_table=*/true);
    const ConstTensor source = fitted_source(call, family_, src, selection.shape);
    if (input.dtype() == DType::opaque)
      return assign_opaque(runtime, selection, input, source, reduction);
    if (!winners || runtime.is_dry())
      return run_scatter(runtime, selection, input, source, reduction);

    const Grouping grouping = group(runtime, selection, options.bounds);
    const GradientOperands operands{.own = options.include_self ? &input : nullptr,
                                    .own_out = &*winners,
                                    .src = &source,
                                    .numbering = &grouping.numbering};
    write_winners(runtime, gradient_problem(grouping, operands, reduction.reduce), *winners, true,
                  options.strategy);
    run_scatter(runtime, selection, input, source, reduction, &grouping);
  });
}

void Selector::reduce_backward(Context& context, const Gradients& gradients,
                               const ConstTensor& input, const ConstTensor& src,
                               const ConstTensor& grad, const ScatterOptions& options,
                               const std::optional<ConstTensor>& weights) const {
  if (is_fused(family_)) {
    Gradients by_name = gradients;  // the table of `embedding_bag` is named input
    if (family_ == Family::embedding_bag) std::swap(by_name.input, by_name.src);
    return fused_reduce_backward(context, fused_operands(), by_name,
                                 family_ == Family::gather_scatter ? &input : nullptr, src, grad,
                                 with_weights(options, weights));
  }
  as_operator(traits().reduce.backward, [&] {
    if (weights) reject("it takes no weights");
    Call call(context);
    Runtime& runtime = call.runtime();
    call.differentiates(input, "input");
    call.writes_gradients(gradients, &input, &src, nullptr);
    const Reduction reduction = reduction_of(family_, input.dtype(), options);
    const Selection selection = select(call, input.shape(), PlanUse::all, /*writes_table=*/true);
    const ConstTensor own = call.values(input, "input");
    const ConstTensor source = fitted_source(call, family_, src, selection.shape);
    const ConstTensor upstream = call.grad(grad, input.shape());
    if (runtime.is_dry()) return;
    if (gradients.input) copy_elements(runtime, *gradients.input, upstream);

    const ScatterGradients job{
        runtime, selection, reduction, own, source, upstream, address_of(gradients.input)};
    const auto write = [&](const Tensor& out) {
      const Tensor fitted =
          restrided(out, selection.shape, fitted_strides(family_, out, selection.shape));
      job.write(&out, &fitted);
    };
    if (!gradients.src) return job.write(nullptr, nullptr);
    if (is_read_flat(family_, src)) return write_flattened(runtime, *gradients.src, write);
    write(*gradients.src);
  });
}

}  // namespace strew
