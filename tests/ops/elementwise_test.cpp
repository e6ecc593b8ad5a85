// The element-wise operators as C++ calls them. The tests of decks cover their types and rounding.

#include "tests/support/arrays.hpp"

namespace strew::test {
namespace {

TEST(Elementwise, BroadcastsItsOperands) {
  Context context;
  const Tensor column = make(DType::float32, {2, 1}, {4, 9});
  const Tensor row = floats({1, 4, 10});
  const Shape shape = elementwise_shape(Elementwise::subtract, column, row);
  EXPECT_EQ(shape, (Shape{2, 3}));
  const Tensor differences = filled(DType::float32, shape, 0);
  elementwise(context, Elementwise::subtract, differences, column, row);
  EXPECT_TRUE(holds(differences, {3, 0, -6, 8, 5, -1}));
  const Tensor is_less = filled(DType::boolean, shape, 0);
  elementwise(context, Elementwise::less, is_less, column, row);
  EXPECT_TRUE(holds(is_less, {0, 0, 1, 0, 0, 1}));
  elementwise(context, Elementwise::sqrt, column, column);
  EXPECT_TRUE(holds(column, {2, 3}));
}

TEST(Elementwise, ReadsAnOperandBeforeItIsOverwritten) {
  Context context;
  const Tensor values = floats({2, 4, 8});
  const ConstTensor first(values.data(), values.dtype(), {1, 1}, {1, 1}, values.memory());
  const Tensor column(values.data(), values.dtype(), {3, 1}, {1, 1}, values.memory());
  const ConstTensor reversed(static_cast<const float*>(values.data()) + 2, values.dtype(), {3, 1},
                             {-1, 1}, values.memory());
  elementwise(context, Elementwise::divide, column, reversed, first);
  EXPECT_TRUE(holds(values, {4, 2, 1}));
}

TEST(Elementwise, RefusesOperandsThatDoNotFit) {
  Context context;
  const Tensor result = floats({7, 7});
  const Tensor pair = floats({1, 2});
  const auto error = [&](Elementwise op, const Tensor& input,
                         const std::optional<ConstTensor>& other) {
    return message_of([&] { elementwise(context, op, result, input, other); });
  };
  EXPECT_EQ(error(Elementwise::add, pair, longs({1})), "add: other is int64, but input is float32");
  EXPECT_EQ(error(Elementwise::sqrt, longs({1, 4}), {}), "sqrt: it is not defined for int64");
  EXPECT_EQ(error(Elementwise::less, pair, pair), "less: result must be bool, but is float32");
  EXPECT_EQ(error(Elementwise::add, pair, {}), "add: the operand other is missing");
  EXPECT_EQ(error(Elementwise::sqrt, pair, pair), "sqrt: it takes no operand other");
  EXPECT_TRUE(mentions(error(Elementwise::add, pair, floats({1, 2, 3})), "do not broadcast"));
  EXPECT_TRUE(mentions(error(Elementwise::sqrt, floats({1}), {}), "result has shape [2]"));
  EXPECT_TRUE(holds(result, {7, 7}));
}

}  // namespace
}  // namespace strew::test
