// `total` and `dot`. In fixed order they are a grouped sum in which all elements form one list.

#include "ops/api/totals.hpp"

#include "ops/core/names.hpp"
#include "ops/kernels/exact/exact.hpp"
#include "ops/kernels/reduce/cpu/run_sums.hpp"
#include "ops/lowering/lowering.hpp"
#include "ops/selection/scratch.hpp"
#include "strew/half.hpp"

namespace strew {

using namespace detail;

namespace {

/// The operands of a total. They have one shape.
struct Terms {
  ConstTensor values;
  std::optional<ConstTensor> weights;

  Terms(Call& call, const ConstTensor& src, const ConstTensor* factors) {
    if (!is_real_float(src.dtype()))
      reject_type("src is ", name_of(src.dtype()), ", but must have a real floating type");
    call.has_type_of(src, "src");
    values = call.values(src, "src");
    if (factors == nullptr) return;
    require_shape(*factors, "weights", src.shape());
    weights = call.values(*factors, "weights");
  }

  /// With the dimensions in the order of the values' memory.
  [[nodiscard]] Terms in_memory_order() const {
    const auto permuted = [&](const ConstTensor& tensor) {
      Shape shape;
      Shape strides;
      for (const int dim : MemoryOrder(values.strides())) {
        shape.push_back(tensor.shape()[dim]);
        strides.push_back(tensor.strides()[dim]);
      }
      return restrided(tensor, shape, strides);
    };
    Terms terms = *this;
    terms.values = permuted(values);
    if (weights) terms.weights = permuted(*weights);
    return terms;
  }

  [[nodiscard]] Weights flat_weights(Runtime& runtime) const {
    return weights ? as_weights(runtime, *weights) : Weights{};
  }
};

/// Terms with the same total in fixed order. Those that are not in row-major order would have to be
/// copied, so on a CPU the sums of their runs take their place.
Terms without_copying(Runtime& runtime, Terms terms) {
  const DType dtype = terms.values.dtype();
  // The runs of 16-bit values are summed in a wider type.
  if (runtime.device.is_gpu || size_of(dtype) == 2 || flat_stride(terms.values)) return terms;
  const Tensor sums = scratch_tensor(runtime, dtype, {divide_up(terms.values.size(), run_length)});
  sum_runs(runtime, sums, terms.values, terms.weights ? &*terms.weights : nullptr);
  terms.values = sums;
  terms.weights.reset();
  return terms;
}

double sum_as_one_list(Runtime& runtime, const Terms& terms) {
  const int64_t count = terms.values.size();
  const int64_t ends[] = {0, count};
  const auto begin = Positions::take(runtime.workspace, 2, true);
  runtime.copy(begin.data, runtime.memory(), ends, Memory::host, sizeof ends);
  const Groups groups{.begin = begin, .count = 1, .members = count, .longest = count};
  const Tensor result = scratch_tensor(runtime, terms.values.dtype(), {1});
  run_grouped(runtime, {{count}, {Selection::no_dim}, {1}, {}, groups}, result,
              flattened(runtime, terms.values), {Reduce::sum, InitialValue::none, true},
              terms.flat_weights(runtime));
  return static_cast<double>(fetch_element(runtime, result, 0).real());
}

double sum_of_all(Context& context, const ConstTensor& src, const ConstTensor* weights,
                  Order order) {
  if (order == Order::exact)
    return rounded_total(unrounded_total(context, src, weights), src.dtype());
  Call call(context);
  Runtime& runtime = call.runtime();
  const Terms given(call, src, weights);
  return sum_as_one_list(
      runtime, order == Order::any ? given.in_memory_order() : without_copying(runtime, given));
}

}  // namespace

LongSum<double> detail::unrounded_total(Context& context, const ConstTensor& src,
                                        const ConstTensor* weights) {
  Call call(context);
  const Terms terms = Terms(call, src, weights).in_memory_order();
  if (src.size() == 0) return {};
  return exact_total(call.runtime(), flattened(call.runtime(), terms.values),
                     terms.flat_weights(call.runtime()));
}

double detail::rounded_total(const LongSum<double>& sum, DType dtype) {
  if (dtype == DType::float64) return sum.rounded();
  const auto single = sum.rounded<float>();
  if (dtype == DType::float32) return single;
  return dtype == DType::float16 ? to_float(to_float16(single)) : to_float(to_bfloat16(single));
}

double total(Context& context, const ConstTensor& src, const TotalOptions& options) {
  return as_operator("total", [&] { return sum_of_all(context, src, nullptr, options.order); });
}

double dot(Context& context, const ConstTensor& src, const ConstTensor& weights,
           const TotalOptions& options) {
  return as_operator("dot", [&] { return sum_of_all(context, src, &weights, options.order); });
}

}  // namespace strew
