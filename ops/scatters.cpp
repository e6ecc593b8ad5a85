#include "framework/core/layout.hpp"
#include "ops/lowering.hpp"

namespace strew {
namespace {

using namespace detail;

// Each of these gives the strides of a `src` of rank 1 or more over the selection's shape.

Shape leading_corner(const ConstTensor& src, const Shape& shape) {
  if (element_count(shape) == 0 || (shape.rank() == 0 && src.rank() == 1 && src.size() > 0)) {
    return filled_shape(shape.rank(), 0);
  }
  if (src.rank() != shape.rank() ||
      !std::equal(shape.begin(), shape.end(), src.shape().begin(), std::less_equal<>{})) {
    reject("src has shape ", src.shape(), ", but must be a scalar or at least as large as index, ",
           shape, ", in each dimension");
  }
  return src.strides();
}

Shape same_shape(const ConstTensor& src, const Shape& shape) {
  if (src.shape() != shape) {
    reject("src has shape ", src.shape(), ", but must be a scalar or have shape ", shape);
  }
  return src.strides();
}

Shape broadcast(const ConstTensor& src, const Shape& shape) {
  const auto strides = broadcast_strides(src, shape);
  if (!strides) reject("src has shape ", src.shape(), ", which does not broadcast to ", shape);
  return *strides;
}

struct Mirror {
  const char* name;
  Reduce default_reduce;
  Shape (*fit)(const ConstTensor& src, const Shape& shape);
};

template <class Select, class... Operands>
void update(const Mirror& op, Context& context, const Tensor& input, const ConstTensor& src,
            const ScatterOptions& options, Select select, const Operands&... operands) {
  as_operator(op.name, [&] {
    const Call call(context, input, "input");
    const Selection selection = select(call, input, operands...);
    const ConstTensor source = call.values(src, "src");
    const Shape strides = (source.rank() == 0 ? broadcast : op.fit)(source, selection.shape);
    run_scatter(call, selection, restrided(source, selection.shape, strides),
                {options.reduce.value_or(op.default_reduce),
                 options.include_self ? Own::value : Own::nothing, options.bounds, options.order,
                 options.strategy});
  });
}

}  // namespace

void scatter(Context& context, const Tensor& input, int dim, const Index& index,
             const ConstTensor& src, const ScatterOptions& options) {
  update({"scatter", Reduce::assign, leading_corner}, context, input, src, options, select_elements,
         dim, index);
}

void index_reduce(Context& context, const Tensor& input, int dim, const Index& index,
                  const ConstTensor& src, const ScatterOptions& options) {
  update({"index_reduce", Reduce::sum, same_shape}, context, input, src, options, select_slices,
         dim, index);
}

void index_put(Context& context, const Tensor& input, const Indices& indices,
               const ConstTensor& src, const ScatterOptions& options) {
  update({"index_put", Reduce::assign, broadcast}, context, input, src, options, select_advanced,
         indices);
}

}  // namespace strew
