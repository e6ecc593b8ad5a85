// `total` and `dot`. In fixed order they are a grouped sum in which all elements form one list.

#include "ops/api/totals.hpp"

#include "ops/core/names.hpp"
#include "ops/kernels/exact/exact.hpp"
#include "ops/lowering/lowering.hpp"
#include "ops/selection/scratch.hpp"
#include "strew/half.hpp"

namespace strew {

using namespace detail;

namespace {

std::pair<ConstTensor, Weights> terms_of(Call& call, const ConstTensor& src,
                                         const ConstTensor* weights) {
  if (!is_real_float(src.dtype()))
    reject_type("src is ", name_of(src.dtype()), ", but must have a real floating type");
  call.has_type_of(src, "src");
  const ConstTensor terms = flattened(call.runtime(), call.values(src, "src"));
  if (weights == nullptr) return {terms, {}};
  require_shape(*weights, "weights", src.shape());
  return {terms, as_weights(call.runtime(), call.values(*weights, "weights"))};
}

double sum_of_all(Context& context, const ConstTensor& src, const ConstTensor* weights,
                  Order order) {
  if (order == Order::exact)
    return rounded_total(unrounded_total(context, src, weights), src.dtype());
  Call call(context);
  Runtime& runtime = call.runtime();
  const auto [terms, factors] = terms_of(call, src, weights);
  const int64_t count = src.size();
  const int64_t ends[] = {0, count};
  const auto begin = Positions::take(runtime.workspace, 2, true);
  runtime.copy(begin.data, runtime.memory(), ends, Memory::host, sizeof ends);
  const Groups one{.begin = begin, .count = 1, .members = count, .longest = count};
  const Tensor result = scratch_tensor(runtime, src.dtype(), {1});
  run_grouped(runtime, {{count}, {Selection::no_dim}, {1}, {}, one}, result, terms,
              {Reduce::sum, InitialValue::none, true}, factors);
  return static_cast<double>(fetch_element(runtime, result, 0).real());
}

}  // namespace

LongSum<double> detail::unrounded_total(Context& context, const ConstTensor& src,
                                        const ConstTensor* weights) {
  Call call(context);
  const auto [terms, factors] = terms_of(call, src, weights);
  if (terms.size() == 0) return {};
  return exact_total(call.runtime(), terms, factors);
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
