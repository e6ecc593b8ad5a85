#include "ops/api/fused.hpp"

#include "ops/core/copy.hpp"
#include "ops/core/layout.hpp"
#include "ops/core/names.hpp"
#include "ops/kernels/group/regroup.hpp"
#include "ops/lowering/lower_gradients.hpp"
#include "ops/lowering/lowering.hpp"
#include "ops/selection/scratch.hpp"

namespace strew::detail {
namespace {

struct Names {
  const char* op;
  const char* backward;
  const char* destination;
  const char* source;
};

const Names& names_for(Fused op) {
  static constexpr Names names[] = {{"segment_reduce", "segment_reduce_backward", "result", "src"},
                                    {"embedding_bag", "embedding_bag_backward", "result", "input"},
                                    {"gather_scatter", "gather_scatter_backward", "input", "src"}};
  return names[static_cast<int>(op)];
}

void require_rows(const Shape& shape, const char* name) {
  if (shape.rank() == 0) reject(name, " is a scalar, but must have rows");
}

void require_equal_rows(const Shape& destination, const char* name, const Shape& source,
                        const char* source_name) {
  require_rows(destination, name);
  require_rows(source, source_name);
  if (!std::equal(destination.begin() + 1, destination.end(), source.begin() + 1, source.end())) {
    reject(name, " has shape ", destination, ", and ", source_name, " has ", source,
           ", but they may differ only in dimension 0");
  }
}

void require_segments(const FusedOperands& operands, const ConstTensor& tensor, const char* name) {
  if (operands.op == Fused::gather_scatter) return;
  const int64_t segments =
      operands.plan != nullptr ? operands.plan->extent : segment_count(*operands.destinations);
  if (tensor.shape()[0] != segments) {
    reject("offsets describes ", segments, " segments, but ", name, " has ", tensor.shape()[0],
           " rows");
  }
}

/// Leaves `order` unset, because it depends on which end the edges are grouped by.
Weights weights_of(const Call& call, const FusedIndices& indices, const FusedOptions& options) {
  if (!options.weights) return {};
  if (indices.op == Fused::segment_reduce) reject("it takes no weights");
  require_shape(*options.weights, "weights", indices.shape);
  return as_weights(call.runtime(), call.values(*options.weights, "weights"));
}

void fold_fused_groups(Runtime& runtime, const FusedGroups& grouped, const Tensor& table,
                       const ConstTensor& source, const Reduction& reduction, Weights weights) {
  Groups groups = grouped.groups;
  weights.order = std::exchange(groups.order, grouped.rows);
  run_grouped(runtime, by_rows(groups, table.shape()[0], source.shape()), table, source, reduction,
              weights);
}

GradientProblem fused_gradient_problem(const FusedIndices& indices,
                                       const GradientOperands& operands, Reduce reduce,
                                       const Weights& weights) {
  const FusedGroups& grouped = indices.by_destination;
  GradientProblem problem = gradient_problem(
      by_rows(grouped.groups, indices.extent, operands.src->shape()), operands, reduce);
  problem.rows = grouped.rows;
  problem.weights = {weights.data, weights.step, grouped.groups.order};
  return problem;
}

/// Computes the gradients of one fused call. `operands` holds the outputs for the own values and
/// the source, and `write` takes that for the weights.
struct FusedGradients {
  Runtime& runtime;
  const FusedIndices& indices;
  const GradientOperands& operands;
  const Weights& weights;
  const FusedOptions& options;

  /// Whether the source's gradient can be computed as a fused sum of rows with the edges reversed.
  /// For a mean the rows are divided and stored first, which would round twice in a 16-bit type.
  static bool folds_rows(Fused op, Reduce reduce, DType dtype) {
    return op != Fused::segment_reduce &&
           (reduce == Reduce::sum || (reduce == Reduce::mean && accumulation_type(dtype) == dtype));
  }

  void write(const Tensor* weights_out) const {
    const bool folds = operands.src_out != nullptr &&
                       folds_rows(indices.op, options.reduce, operands.src->dtype());
    GradientProblem problem = fused_gradient_problem(indices, operands, options.reduce, weights);
    problem.is_exact = options.order == Order::exact;
    const Choice choice = folds ? auxiliary_choice(runtime, problem, options.strategy)
                                : choose_for_gradients(runtime, problem, options.strategy);
    const void* const summaries = summarise_lists(runtime, problem, choice);
    if (indices.op == Fused::segment_reduce)
      return write_source_gradients(runtime, problem, summaries, false, choice);

    if (weights_out != nullptr) {
      write_flattened(runtime, *weights_out, [&](const Tensor& out) {
        if (problem.groups.members < out.size() || problem.points() == 0)
          fill_with_zeros(runtime, out);
        write_weight_gradients(runtime, problem, summaries, out.data(), out.strides()[0], choice);
      });
    }
    if (folds) {
      fold_fused_groups(runtime, indices.by_source, *operands.src_out, row_gradients(choice),
                        sum_into_zeros(options), weights);
    } else if (operands.src_out != nullptr) {
      fill_with_zeros(runtime, *operands.src_out);
      sum_gradients_by_source(runtime, problem, summaries, indices.by_source.groups,
                              element_count(indices.shape), choice);
    }
    if (operands.own_out != nullptr) {
      copy_elements(runtime, *operands.own_out, *operands.grad);
      problem.src_out = nullptr;
      if (options.reduce != Reduce::sum || !problem.has_own)
        write_source_gradients(runtime, problem, summaries, false, choice);
    }
  }

  /// For each destination, the gradient of every member of its list: `grad`, divided by the list's
  /// length for a mean.
  [[nodiscard]] ConstTensor row_gradients(const Choice& choice) const {
    const ConstTensor& grad = *operands.grad;
    if (options.reduce == Reduce::sum) return grad;
    Tensor member_gradients = scratch_tensor(runtime, grad.dtype(), grad.shape());
    write_mean_gradients(
        runtime,
        fused_gradient_problem(indices, {operands.own, &grad, &member_gradients, operands.src},
                               Reduce::mean, {}),
        choice);
    return member_gradients;
  }
};

}  // namespace

Shape segments_shape(Fused op, const ConstTensor& source, const Index& offsets) {
  return as_operator(names_for(op).op, [&] {
    Shape shape = source.shape();
    require_rows(shape, names_for(op).source);
    shape[0] = segment_count(offsets);
    return shape;
  });
}

void fused_reduce(Context& context, const FusedOperands& operands, const Tensor& destination,
                  const ConstTensor& source, const FusedOptions& options) {
  const Names& names = names_for(operands.op);
  as_operator(names.op, [&] {
    Call call(context, destination, names.destination);
    Runtime& runtime = call.runtime();
    check_reduction(destination.dtype(), options.reduce, options.order);
    const std::optional<Tensor> winners = options.winners.tensor();
    if (winners) expect_winners(call, *winners, destination.shape(), options.reduce);
    const ConstTensor rows = call.values(source, names.source);
    if (operands.op != Fused::gather_scatter) call.has_type_of(source, names.source);
    require_equal_rows(destination.shape(), names.destination, rows.shape(), names.source);
    require_segments(operands, destination, names.destination);
    const FusedIndices indices = group_fused_indices(
        call, operands, destination.shape()[0], rows.shape()[0], options.bounds, {.source = false});
    const Weights weights = weights_of(call, indices, options);
    if (call.runtime().is_dry()) return;

    const bool updates = operands.op == Fused::gather_scatter;
    const bool has_own = updates && options.include_self;
    if (winners) {
      write_winners(runtime,
                    fused_gradient_problem(
                        indices, {has_own ? &destination : nullptr, nullptr, &*winners, &rows},
                        options.reduce, weights),
                    *winners, false, options.strategy);
    }
    fold_fused_groups(runtime, indices.by_destination, destination, rows,
                      {options.reduce, has_own ? InitialValue::self : InitialValue::none, !updates,
                       options.bounds, options.order, options.strategy},
                      weights);
  });
}

void fused_reduce_backward(Context& context, const FusedOperands& operands,
                           const Gradients& gradients, const ConstTensor* own,
                           const ConstTensor& source, const ConstTensor& grad,
                           const FusedOptions& options) {
  const Names& names = names_for(operands.op);
  as_operator(names.backward, [&] {
    Call call(context);
    const bool is_bag = operands.op == Fused::embedding_bag;
    call.differentiates(source, names.source);
    check_reduction(source.dtype(), options.reduce, options.order);
    call.writes_gradients(gradients, is_bag ? &source : own, is_bag ? nullptr : &source,
                          address_of(options.weights));
    const ConstTensor rows = call.values(source, names.source);
    const ConstTensor own_rows = own != nullptr ? call.values(*own, "input") : ConstTensor{};
    const ConstTensor upstream = call.grad(grad, (own != nullptr ? *own : grad).shape());
    require_equal_rows(upstream.shape(), own != nullptr ? "input" : "grad", rows.shape(),
                       names.source);
    require_segments(operands, upstream, "grad");
    const GradientOperands tensors{own != nullptr && options.include_self ? &own_rows : nullptr,
                                   &upstream, is_bag ? nullptr : address_of(gradients.input), &rows,
                                   address_of(is_bag ? gradients.input : gradients.src)};

    // A sum needs the edges grouped by destination only for the gradient of the weights, or for
    // that of `input` without include_self.
    const Ends ends{.destination = options.reduce != Reduce::sum || gradients.weights ||
                                   (tensors.own_out != nullptr && tensors.own == nullptr),
                    .source = tensors.src_out != nullptr};
    const FusedIndices indices = group_fused_indices(call, operands, upstream.shape()[0],
                                                     rows.shape()[0], options.bounds, ends);
    const Weights weights = weights_of(call, indices, options);
    if (call.runtime().is_dry()) return;
    FusedGradients{call.runtime(), indices, tensors, weights, options}.write(
        address_of(gradients.weights));
  });
}

int64_t bags_sparse_backward(Context& context, const FusedOperands& operands, const Tensor& rows,
                             const Tensor& sums, const ConstTensor& input, const ConstTensor& grad,
                             const FusedOptions& options) {
  return as_operator("embedding_bag_sparse_backward", [&] {
    if (operands.op != Fused::embedding_bag)
      reject("the plan is for segment_reduce, which has no sparse gradient");
    Call call(context, sums, "sums");
    Runtime& runtime = call.runtime();
    call.differentiates(sums, "sums");
    check_reduction(sums.dtype(), options.reduce, options.order);
    require_equal_rows(sums.shape(), "sums", input.shape(), "input");
    call.writes_positions(rows, "rows", input.shape()[0] - 1);
    ConstTensor table = call.values(input, "input");
    const ConstTensor upstream = call.grad(grad, grad.shape());
    require_equal_rows(upstream.shape(), "grad", table.shape(), "input");
    require_segments(operands, upstream, "grad");
    FusedIndices indices =
        group_fused_indices(call, operands, upstream.shape()[0], table.shape()[0], options.bounds,
                            {.destination = options.reduce != Reduce::sum});
    const Weights weights = weights_of(call, indices, options);

    // The rest computes the dense gradient of a compact table that has only the indexed rows.
    Groups& named = indices.by_source.groups;
    const Positions numbers = compact_indexed_rows(runtime, named, rows, sums.shape()[0]);
    Shape shape = sums.shape();
    shape[0] = named.count;
    if (!FusedGradients::folds_rows(indices.op, options.reduce, sums.dtype())) {
      const Tensor indexed_rows = scratch_tensor(runtime, sums.dtype(), shape);
      run_gather(runtime,
                 select_slices(call, table.shape(), 0, numbers.as_vector(runtime, named.count)),
                 indexed_rows, table, {});
      table = indexed_rows;
      FusedGroups& bags = indices.by_destination;
      const Positions place = group_of_each_position(runtime, named, element_count(indices.shape));
      bags.rows = gather_positions(runtime, place, bags.groups.order, bags.groups.members);
    }
    const Tensor written = restrided(sums, shape, sums.strides());
    const GradientOperands tensors{nullptr, &upstream, nullptr, &table, &written};
    FusedGradients{runtime, indices, tensors, weights, options}.write(nullptr);
    return named.count;
  });
}

}  // namespace strew::detail
