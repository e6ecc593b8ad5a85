#include "apps/strew/operators.hpp"

#include "framework/core/runtime.hpp"
#include "ops/kernels/map.hpp"

namespace strew::detail {
namespace {

const ConstTensor& input_of(const Arguments& a) { return a.values.at("input"); }
const Index& index_of(const Arguments& a) { return a.indices.at(0).value(); }

GatherOptions gather_options(const StepOptions& o) {
  return {o.bounds, o.fill, o.order, o.strategy};
}

ScatterOptions scatter_options(const StepOptions& o) {
  return {o.reduce, o.include_self, o.bounds, o.order, o.strategy};
}

/// Calls an operator that takes either `dim` and `index`, or `indices`, between two operands.
template <class Function, class... Rest>
void call(Function function, Context& context, const Arguments& a, const Tensor& written,
          const Rest&... rest) {
  if constexpr (std::is_invocable_v<Function, Context&, Tensor, Indices, Rest...>) {
    function(context, written, a.indices, rest...);
  } else {
    function(context, written, a.options.dim, index_of(a), rest...);
  }
}

/// It is cleared so that the timed call does not pay for the first touch of its pages.
Tensor new_result(Context& context, const Arguments& a, const Shape& shape) {
  Tensor result = allocate("strew::result", input_of(a).dtype(), shape, kernel_memory);
  fill_with_zeros(Runtime::of(context), result);
  return result;
}

template <class Function, class ShapeOf>
Operator::Prepare gathering(Function function, ShapeOf shape_of) {
  return [=](Context& context, const Arguments& a) -> Prepared {
    const Tensor result = new_result(context, a, shape_of(context, a));
    return {{result}, [function, result, &context, &a] {
              const GatherOptions options = gather_options(a.options);
              if constexpr (std::is_same_v<Function, decltype(&strew::index)>) {
                function(context, result, input_of(a), a.indices, options);
              } else {
                function(context, result, input_of(a), a.options.dim, index_of(a), options);
              }
            }};
  };
}

template <class Function>
Operator::Prepare gradient(Function function) {
  return [=](Context& context, const Arguments& a) -> Prepared {
    const Tensor result = new_result(context, a, input_of(a).shape());
    return {{result}, [function, result, &context, &a] {
              call(function, context, a, result, a.values.at("grad"), gather_options(a.options));
            }};
  };
}

template <class Function>
Operator::Prepare scattering(Function function) {
  return [=](Context& context, const Arguments& a) -> Prepared {
    const Tensor result = allocate_like("strew::result", input_of(a), kernel_memory);
    return {{result},
            [function, result, &context, &a] {
              call(function, context, a, result, a.values.at("src"), scatter_options(a.options));
            },
            [result, &context, &a] { Runtime::of(context).copy_span(result, input_of(a)); }};
  };
}

Shape gathered_shape(Context& /*context*/, const Arguments& a) {
  return index_of(a).values().shape();
}

Shape selected_shape(Context& /*context*/, const Arguments& a) {
  return index_select_shape(input_of(a), a.options.dim, index_of(a));
}

Shape indexed_shape(Context& context, const Arguments& a) {
  return index_shape(context, input_of(a), a.indices);
}

}  // namespace

const Registry& deck_operators() {
  static const Registry registry{
      {"gather",
       {"input", "index"},
       {"dim", "fill"},
       gathering(gather, gathered_shape),
       gradient(gather_backward),
       {"input"}},
      {"index_select",
       {"input", "index"},
       {"dim", "fill"},
       gathering(index_select, selected_shape),
       gradient(index_select_backward),
       {"input"}},
      {"index",
       {"input", "indices"},
       {"fill"},
       gathering(strew::index, indexed_shape),
       gradient(index_backward),
       {"input"}},
      {"scatter",
       {"input", "index", "src"},
       {"dim", "reduce", "include_self"},
       scattering(scatter)},
      {"index_reduce",
       {"input", "index", "src"},
       {"dim", "reduce", "include_self"},
       scattering(index_reduce)},
      {"index_put", {"input", "indices", "src"}, {"reduce", "include_self"}, scattering(index_put)},
  };
  return registry;
}

}  // namespace strew::detail
