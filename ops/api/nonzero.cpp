#include "ops/core/layout.hpp"
#include "ops/core/names.hpp"
#include "ops/kernels/compact/compact.hpp"
#include "ops/selection/call.hpp"

namespace strew {

using namespace detail;

Shape nonzero_shape(Context& context, const ConstTensor& input) {
  return as_operator("nonzero", [&]() -> Shape {
    const Call call(context);
    return {count_nonzero(call.runtime(), call.source(input, {"input"})), input.rank()};
  });
}

void nonzero(Context& context, const Tensor& result, const ConstTensor& input) {
  as_operator("nonzero", [&] {
    const Call call(context, result, "result");
    Runtime& runtime = call.runtime();
    require_dtype(result, "result", DType::int64);
    const ConstTensor places =
        nonzero_offsets(runtime, call.source(input, {"input"}), row_major_strides(input.shape()));
    require_shape(result, "result", {places.size(), input.rank()});
    if (runtime.is_dry()) return;
    write_coordinates(runtime, result, places, input.shape());
    runtime.decision = {name_of(Strategy::scalar), "RangePolicy",
                        "each chunk is counted, and then written out",
                        input.size() * size_of(input.dtype()) + result.size() * bytes_of<int64_t>};
  });
}

}  // namespace strew
