// `total` and `dot`: a grouped sum in which all elements form one list.

#include "framework/core/names.hpp"
#include "ops/lowering/lowering.hpp"
#include "ops/selection/scratch.hpp"

namespace strew {

using namespace detail;

namespace {

double sum_of_all(Context& context, const ConstTensor& src, const ConstTensor* weights) {
  Call call(context);
  Runtime& runtime = call.runtime();
  if (!is_real_float(src.dtype()))
    reject("src is ", name_of(src.dtype()), ", but must have a real floating type");
  call.has_type_of(src, "src");
  const ConstTensor terms = flattened(runtime, call.values(src, "src"));
  Weights factors;
  if (weights != nullptr) {
    require_shape(*weights, "weights", src.shape());
    factors = as_weights(runtime, call.values(*weights, "weights"));
  }

  const int64_t count = src.size();
  const int64_t ends[] = {0, count};
  const auto begin = Positions::take(runtime.workspace, 2, true);
  runtime.copy(begin.data, kernel_memory, ends, Memory::host, sizeof ends);
  const Groups one{.begin = begin, .count = 1, .members = count, .longest = count};
  const Tensor result = scratch_tensor(runtime, src.dtype(), {1});
  run_grouped(runtime, {{count}, {Selection::no_dim}, {1}, {}, one}, result, terms,
              {Reduce::sum, InitialValue::none, true}, factors);
  return static_cast<double>(fetch_element(runtime, result, 0).real());
}

}  // namespace

double total(Context& context, const ConstTensor& src) {
  return as_operator("total", [&] { return sum_of_all(context, src, nullptr); });
}

double dot(Context& context, const ConstTensor& src, const ConstTensor& weights) {
  return as_operator("dot", [&] { return sum_of_all(context, src, &weights); });
}

}  // namespace strew
