// Inputs that other libraries get or got wrong. The two about speed are in benchmarks/pitfalls.py.

#include <cmath>

#include "tests/support/random_case.hpp"

namespace strew::test {
namespace {

class Pitfalls : public testing::Test {
 protected:
  Tensor into_one_slot(const Tensor& src, Reduce reduce) {
    Tensor slot = filled(src.dtype(), {1}, 0);
    index_reduce(context_, slot, 0, restrided(longs({0}), src.shape(), {0}), src,
                 {.reduce = reduce, .include_self = false});
    return slot;
  }

  Context context_;
  std::mt19937_64 random_{1};
};

TEST_F(Pitfalls, ARepeatedSumHasTheSameBits) {
  constexpr int64_t count = 1 << 20;
  std::vector<float> values(count);
  std::vector<int> slots(count);
  for (float& value : values) value = std::normal_distribution<float>()(random_);
  for (int& slot : slots) slot = static_cast<int>(random_() % 100);
  const Values expected =
      reference::scatter(DType::float32, Values(100), {slots.begin(), slots.end()},
                         {values.begin(), values.end()}, Reduce::sum, true);
  for (int round = 0; round < 10; ++round) {
    const Tensor sums = filled(DType::float32, {100}, 0);
    index_reduce(context_, sums, 0, upload(context_, slots, {count}),
                 upload(context_, values, {count}));
    EXPECT_TRUE(holds(sums, expected));
  }
}

TEST_F(Pitfalls, ABfloat16SumDoesNotStallAt256) {
  EXPECT_TRUE(holds(into_one_slot(filled(DType::bfloat16, {1000}, 1), Reduce::sum), {1000}));
}

TEST_F(Pitfalls, AFloat16MeanOfAMillionValuesIsClose) {
  Values values(1'000'000);
  long double total = 0;
  for (Scalar& value : values) {
    value = reference::rounded(DType::float16, std::normal_distribution<>(1)(random_));
    total += value.real();
  }
  EXPECT_NEAR(numbers_of(into_one_slot(make(DType::float16, values), Reduce::mean))[0], total / 1e6,
              0x1p-10);
}

TEST_F(Pitfalls, AnInt8MeanDoesNotOverflow) {
  EXPECT_TRUE(holds(into_one_slot(filled(DType::int8, {3}, 100), Reduce::mean), {100}));
}

TEST_F(Pitfalls, ABadIndexWritesNothing) {
  const Tensor slots = floats({0, 0, 0});
  EXPECT_TRUE(mentions(message_of<IndexError>([&] {
                         index_reduce(context_, slots, 0, longs({0, 1, 9}), floats({1, 1, 1}));
                       }),
                       "value 9 at position 2, which is out of range for dimension 0 of extent 3"));
  EXPECT_TRUE(holds(slots, {0, 0, 0}));
}

TEST_F(Pitfalls, AnIndexIsNotCutTo32Bits) {
  EXPECT_THROW(
      put(context_, filled(DType::float32, {8}, 0), longs({(int64_t{1} << 32) + 1}), floats({1})),
      IndexError);
}

TEST_F(Pitfalls, TheLastAssignmentWins) {
  const Tensor table = floats({0, 0, 0, 9});
  scatter(context_, table, 0, longs({0, 1, 1, 1, 2}), floats({11, 12, 13, 14, 15}));
  EXPECT_TRUE(holds(table, {11, 14, 15, 9}));
}

TEST_F(Pitfalls, OnlyTheLastAssignmentHasAGradient) {
  const Tensor src_grad = floats({7, 7});
  for (const Order order : every<Order>()) {
    scatter_backward(context_, {.src = src_grad}, floats({0}), 0, longs({0, 0}), floats({1, 2}),
                     floats({1}), {.order = order});
    EXPECT_TRUE(holds(src_grad, {0, 1}));
  }
}

TEST_F(Pitfalls, AnExcludedOwnValueIsNoTie) {
  const Gradients gradients{floats({7}), floats({7})};
  scatter_backward(context_, gradients, floats({3}), 0, longs({0}), floats({3}), floats({1}),
                   {.reduce = Reduce::amax, .include_self = false});
  EXPECT_TRUE(holds(*gradients.src, {1}));
  EXPECT_TRUE(holds(*gradients.input, {0}));
}

TEST_F(Pitfalls, ARowBeyond2To31Elements) {
  constexpr int64_t width = 8960;
  constexpr int64_t row = 239'674;
  // Only the pages that are touched take memory.
  const Tensor table = allocate("test", DType::uint8, {262'144, width}, kernel_memory);
  std::vector<std::uint8_t> values(width);
  for (std::uint8_t& value : values) value = static_cast<std::uint8_t>(random_());
  Runtime::of(context_).copy(address_at(table, row * width), kernel_memory, values.data(),
                             Memory::host, width);
  const Tensor result = filled(DType::uint8, {1, width}, 0);
  index_select(context_, result, table, 0, make(DType::int32, {row}));
  EXPECT_TRUE(download<std::uint8_t>(context_, result) == values);
}

TEST_F(Pitfalls, AWindowViewWithMoreElementsThanMemory) {
  std::vector<int> image(1'000'000);
  std::iota(image.begin(), image.end(), 0);
  const Tensor windows =
      restrided(upload(context_, image, {1000, 1000}), {745, 745, 256, 256}, {1000, 1, 1000, 1});
  const Tensor result = allocate("test", DType::int32, {1, 256, 256}, kernel_memory);
  index(context_, result, windows, {longs({43}), longs({744})});
  std::vector<int> expected(result.size());
  for (int i = 0; i < result.size(); ++i) expected[i] = (43 + i / 256) * 1000 + 744 + i % 256;
  EXPECT_TRUE(download<int>(context_, result) == expected);
}

TEST_F(Pitfalls, AReversedDestinationThatIsAlsoTheIndex) {
  const Tensor both = longs({1, 2, 3, 0});
  scatter(context_, restrided(both, {4}, {-1}, 3), 0, both, longs({10, 20, 30, 40}));
  EXPECT_TRUE(holds(both, {30, 20, 10, 40}));
}

TEST_F(Pitfalls, AnEmptyIndexChangesNothing) {
  const Tensor table = make(DType::float32, {1, 2}, {1, 2});
  scatter(context_, table, 0, make(DType::int64, {0, 4}, {}), make(DType::float32, {0, 4}, {}));
  EXPECT_TRUE(holds(table, {1, 2}));
}

}  // namespace
}  // namespace strew::test
