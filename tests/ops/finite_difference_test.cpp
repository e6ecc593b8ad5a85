// The gradients are the derivatives of the operators themselves, whatever the reference says.

#include "tests/support/random_case.hpp"

namespace strew::test {
namespace {

using Tensors = std::vector<Tensor>;

struct Differentiable {
  const char* name;
  std::vector<Shape> shapes;  // of the operands; the result has that of the first
  std::function<void(const Tensors& operands, const FusedOptions&)> update;
  std::function<void(const Tensors& gradients, const Tensors& operands, const Tensor& grad,
                     const FusedOptions&)>
      backward;
};

/// Distinct values well away from zero, so that no step crosses a tie.
Values spread_values(RandomCase& random, const Shape& shape) {
  Values values(element_count(shape));
  for (Scalar& value : values) value = 0.5 + static_cast<double>(random.below(1'000'000)) / 1e6;
  return values;
}

void check(const Differentiable& op, const FusedOptions& options) {
  constexpr double step = 1e-8;
  RandomCase random(1);
  std::vector<Values> values;
  Tensors gradients;
  for (const Shape& shape : op.shapes) {
    values.push_back(spread_values(random, shape));
    gradients.push_back(filled(DType::float64, shape, 7));
  }
  const Tensor grad = make(DType::float64, op.shapes[0], spread_values(random, op.shapes[0]));
  const auto operands = [&] {
    Tensors made;
    for (std::size_t i = 0; i < values.size(); ++i)
      made.push_back(make(DType::float64, op.shapes[i], values[i]));
    return made;
  };
  const auto loss_with = [&](Scalar& value, double change) {
    const Scalar kept = std::exchange(value, static_cast<double>(value.real()) + change);
    const Tensors changed = operands();
    value = kept;
    op.update(changed, options);
    return dot(changed[0], grad);
  };
  op.backward(gradients, operands(), grad, options);
  for (std::size_t operand = 0; operand < values.size(); ++operand) {
    const Numbers computed = numbers_of(gradients[operand]);
    for (std::size_t i = 0; i < computed.size(); ++i) {
      const long double slope =
          (loss_with(values[operand][i], step) - loss_with(values[operand][i], -step)) / (2 * step);
      ASSERT_NEAR(computed[i], slope, 1e-5) << "operand " << operand << ", element " << i;
    }
  }
}

TEST(FiniteDifferences, AgreeWithEveryGradientOfAReduction) {
  Context context;
  const Tensor rows = longs({2, 0, 2, 2, 0});
  const Tensor picks = longs({1, 1, 0, 3, 3});
  const Tensor offsets = longs({0, 3, 3, 5});
  const Tensor cells = make(DType::int64, {3, 2}, {0, 2, 0, 1, 2, 2});
  const auto plain = [](const FusedOptions& o) { return ScatterOptions{o.reduce, o.include_self}; };
  const auto weighted = [](FusedOptions o, const Tensor& weights) {
    o.weights = weights;
    return o;
  };
  // The result of a bag does not depend on what its memory held.
  const auto clear = [&](const Tensor& gradient) {
    index_put(context, gradient, {}, filled(DType::float64, {}, 0));
  };
  using O = const FusedOptions&;
  using T = const Tensors&;
  const std::vector<Differentiable> operators{
      {"scatter",
       {{3, 2}, {4, 2}},
       [&](T x, O o) { scatter(context, x[0], 0, cells, x[1], plain(o)); },
       [&](T g, T x, const Tensor& grad, O o) {
         scatter_backward(context, {g[0], g[1]}, x[0], 0, cells, x[1], grad, plain(o));
       }},
      {"index_reduce",
       {{2, 3}, {2, 5}},
       [&](T x, O o) { index_reduce(context, x[0], 1, rows, x[1], plain(o)); },
       [&](T g, T x, const Tensor& grad, O o) {
         index_reduce_backward(context, {g[0], g[1]}, x[0], 1, rows, x[1], grad, plain(o));
       }},
      {"index_put, broadcast",
       {{3, 2}, {5, 1}},
       [&](T x, O o) { index_put(context, x[0], {rows}, x[1], plain(o)); },
       [&](T g, T x, const Tensor& grad, O o) {
         index_put_backward(context, {g[0], g[1]}, x[0], {rows}, x[1], grad, plain(o));
       }},
      {"put, scalar",
       {{2, 2}, {}},
       [&](T x, O o) { put(context, x[0], rows, x[1], plain(o)); },
       [&](T g, T x, const Tensor& grad, O o) {
         put_backward(context, {g[0], g[1]}, x[0], rows, x[1], grad, plain(o));
       }},
      {"scatter_nd",
       {{3, 3, 2}, {3, 2}},
       [&](T x, O o) { scatter_nd(context, x[0], cells, x[1], plain(o)); },
       [&](T g, T x, const Tensor& grad, O o) {
         scatter_nd_backward(context, {g[0], g[1]}, x[0], cells, x[1], grad, plain(o));
       }},
      {"segment_reduce",
       {{3, 2}, {5, 2}},
       [&](T x, O o) { segment_reduce(context, x[0], x[1], offsets, o); },
       [&](T g, T x, const Tensor& grad, O o) {
         clear(g[0]);
         segment_reduce_backward(context, {.src = g[1]}, x[1], offsets, grad, o);
       }},
      {"embedding_bag",
       {{3, 2}, {4, 2}, {5}},
       [&](T x, O o) { embedding_bag(context, x[0], x[1], picks, offsets, weighted(o, x[2])); },
       [&](T g, T x, const Tensor& grad, O o) {
         clear(g[0]);
         embedding_bag_backward(context, {.input = g[1], .weights = g[2]}, x[1], picks, offsets,
                                grad, weighted(o, x[2]));
       }},
      {"gather_scatter",
       {{3, 2}, {4, 2}, {5}},
       [&](T x, O o) { gather_scatter(context, x[0], rows, x[1], picks, weighted(o, x[2])); },
       [&](T g, T x, const Tensor& grad, O o) {
         gather_scatter_backward(context, {g[0], g[1], g[2]}, x[0], rows, x[1], picks, grad,
                                 weighted(o, x[2]));
       }},
  };
  for (const Differentiable& op : operators) {
    for (const Reduce reduce : every<Reduce>()) {
      for (const bool include_self : {true, false}) {
        SCOPED_TRACE(
            text(op.name, ' ', name_of(reduce), include_self ? "" : " without own values"));
        check(op, {.reduce = reduce, .include_self = include_self});
      }
    }
  }
}

}  // namespace
}  // namespace strew::test
