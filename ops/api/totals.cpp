// `total` and `dot`. In fixed order they are a grouped sum in which all elements form one list.

#include "ops/api/totals.hpp"

#include <numeric>

#include "ops/core/names.hpp"
#include "ops/kernels/exact/exact.hpp"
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

  template <class View>
  [[nodiscard]] Terms viewed(const View& view) const {
    Terms terms = *this;
    terms.values = view(values);
    if (weights) terms.weights = view(*weights);
    return terms;
  }

  /// With the dimensions in the order of the values' memory.
  [[nodiscard]] Terms in_memory_order() const {
    Shape dims;
    for (int d = 0; d < values.rank(); ++d) dims.push_back(d);
    const auto distance = [&](int64_t d) {
      return std::abs(values.strides()[static_cast<int>(d)]);
    };
    for (int d = 1; d < dims.rank(); ++d) {
      for (int e = d; e > 0 && distance(dims[e - 1]) < distance(dims[e]); --e)
        std::swap(dims[e - 1], dims[e]);
    }
    return viewed([&](const ConstTensor& tensor) {
      Shape shape;
      Shape strides;
      for (const int64_t d : dims) {
        shape.push_back(tensor.shape()[static_cast<int>(d)]);
        strides.push_back(tensor.strides()[static_cast<int>(d)]);
      }
      return restrided(tensor, shape, strides);
    });
  }

  [[nodiscard]] Weights flat_weights(Runtime& runtime) const {
    return weights ? as_weights(runtime, *weights) : Weights{};
  }
};

/// Sums each `length` consecutive terms, or the rest, into one element of `sums`.
void sum_consecutive(Runtime& runtime, const Tensor& sums, const Terms& terms, int64_t length) {
  const Workspace::Scope scope(runtime.workspace);
  const int64_t count = terms.values.size();
  const int64_t lists = sums.size();
  const auto begin = Positions::take(runtime.workspace, lists + 1, true);
  if (runtime.is_on_host()) {
    for (int64_t i = 0; i <= lists; ++i) begin.set(i, min(i * length, count));
  } else {
    const int64_t ends[] = {0, count};
    runtime.copy(begin.data, runtime.memory(), ends, Memory::host, sizeof ends);
  }
  const Groups groups{.begin = begin, .count = lists, .members = count, .longest = length};
  run_grouped(runtime, {{count}, {Selection::no_dim}, {lists}, {}, groups}, sums,
              flattened(runtime, terms.values), {Reduce::sum, InitialValue::none, true},
              terms.flat_weights(runtime));
}

/// Terms that are not in row-major order must be copied into it. On a CPU, this does that a slab at
/// a time, which stays in cache, and returns the sums of their runs: the next level of the fixed
/// order. Otherwise it returns the terms as they are.
Terms summed_in_slabs(Runtime& runtime, const Terms& terms) {
  const ConstTensor& values = terms.values;
  const int64_t bytes = size_of(values.dtype());
  const int64_t slab = runtime.device.threads * runtime.device.private_cache_bytes / bytes;
  if (runtime.device.is_gpu || bytes == 2 || flat_stride(values) || values.size() <= slab)
    return terms;
  const int64_t width = values.size() / values.shape()[0];
  // A slab holds whole runs, and whole cache lines of each column.
  const int64_t rows =
      round_up(divide_up(slab, width),
               max(run_length / std::gcd(width, run_length), 4 * cache_line / bytes));
  Terms next = terms;
  next.weights.reset();
  const Tensor sums =
      scratch_tensor(runtime, values.dtype(), {divide_up(values.size(), run_length)});
  next.values = sums;
  for (int64_t first = 0; first < values.shape()[0]; first += rows) {
    const Terms part = terms.viewed([&](const ConstTensor& tensor) {
      Shape shape = tensor.shape();
      shape[0] = min(rows, shape[0] - first);
      return restrided(tensor, shape, tensor.strides(), first * tensor.strides()[0]);
    });
    sum_consecutive(runtime,
                    restrided(sums, {divide_up(part.values.size(), run_length)}, {1},
                              first * width / run_length),
                    part, run_length);
  }
  return next;
}

double sum_of_all(Context& context, const ConstTensor& src, const ConstTensor* weights,
                  Order order) {
  if (order == Order::exact)
    return rounded_total(unrounded_total(context, src, weights), src.dtype());
  Call call(context);
  Runtime& runtime = call.runtime();
  const Terms given(call, src, weights);
  const Terms terms =
      order == Order::any ? given.in_memory_order() : summed_in_slabs(runtime, given);
  const Tensor result = scratch_tensor(runtime, src.dtype(), {1});
  sum_consecutive(runtime, result, terms, terms.values.size());
  return static_cast<double>(fetch_element(runtime, result, 0).real());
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
