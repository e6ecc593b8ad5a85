#include "tests/support/gpus.hpp"

namespace strew::test {
namespace {

class Piecewise : public testing::Test {
 protected:
  void SetUp() override {
    if (!on_gpu) return;
    EXPECT_TRUE(mentions(message_of([&] { PiecewiseReduction(context_, floats({1})); }), "host"));
    GTEST_SKIP() << "the operands of these tests are on the device";
  }

  Context context_;
};

Tensor rows_of(const Tensor& tensor, int64_t first, int64_t last) {
  Shape shape = tensor.shape();
  shape[0] = last - first;
  return restrided(tensor, shape, tensor.strides(), first * tensor.strides()[0]);
}

TEST_F(Piecewise, HasTheBitsOfOneCallHoweverTheSourceIsCut) {
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    RandomCase random(seed);
    const auto dtype = random.pick<DType>(
        {DType::float64, DType::float32, DType::bfloat16, DType::complex64, DType::int16});
    const ScatterOptions options{
        .reduce = random.pick<Reduce>({Reduce::sum, Reduce::sum, Reduce::mean, Reduce::assign,
                                       is_complex(dtype) ? Reduce::prod : Reduce::amax}),
        .include_self = random.one_in(2),
        .bounds = Bounds::skip,
        .order = seed % 3 == 0 && !is_complex(dtype) ? Order::exact : Order::fixed};
    const int64_t count = 1 + random.below(5000);
    const auto extent = random.pick<int64_t>({2, 9, 1500});
    const auto width = random.pick<int64_t>({1, 3});
    const auto drawn = [&](int64_t size) {
      Values values;
      for (int64_t i = 0; i < size; ++i) {
        const auto step = static_cast<double>(random.below(2001) - 1000);
        values.emplace_back(is_integer(dtype) ? step : 1 + step / 77'777);
      }
      return values;
    };
    std::vector<int> rows = hot_indices(random, count, extent);
    rows[random.below(count)] = -1;
    const Tensor index = upload(context_, rows, {count});
    const bool is_scalar = random.one_in(5);
    const Tensor src = is_scalar ? make(dtype, {}, drawn(1))
                                 : make(dtype, {count, width}, {1, count}, drawn(count * width));
    const Values own = drawn(extent * width);
    const Tensor whole = make(dtype, {extent, width}, own);
    index_reduce(context_, whole, 0, index, src, options);

    const Tensor table = random.one_in(2) ? make(dtype, {extent, width}, own)
                                          : make(dtype, {extent, width}, {1, extent}, own);
    PiecewiseReduction pieces(context_, table, options);
    do {
      for (int64_t first = 0, last = 0; first < count; first = last) {
        last = std::min(first + random.below(1500), count);
        pieces.add(rows_of(index, first, last), is_scalar ? src : rows_of(src, first, last));
      }
    } while (!pieces.finish());
    EXPECT_TRUE(holds(table, values_of(whole)));
  }
}

TEST_F(Piecewise, SegmentsHaveTheBitsOfOneCall) {
  RandomCase random(1);
  constexpr int64_t count = 80'000;
  const Tensor offsets = longs({0, 0, 3, 259, 259, 6'000, 79'990, count, count});
  for (const int64_t width : {1, 2}) {
    const Tensor src = upload(context_, noise(random, count * width), {count, width});
    for (const Reduce reduce : {Reduce::sum, Reduce::mean, Reduce::amin, Reduce::assign}) {
      const Order order = reduce == Reduce::mean && width == 2 ? Order::exact : Order::fixed;
      const Tensor whole = filled(DType::float32, {8, width}, 5);
      segment_reduce(context_, whole, src, offsets, {.reduce = reduce, .order = order});
      const Tensor result = filled(DType::float32, {8, width}, 5);
      PiecewiseReduction pieces(context_, result, offsets, count,
                                {.reduce = reduce, .order = order});
      EXPECT_TRUE(mentions(message_of([&] { std::ignore = pieces.finish(); }), "have 0 rows"));
      do {
        for (int64_t first = 0, last = 0; first < count; first = last) {
          last = std::min(first + random.below(9000), count);
          pieces.add_rows(rows_of(src, first, last));
        }
        EXPECT_TRUE(
            mentions(message_of([&] { pieces.add_rows(rows_of(src, 0, 1)); }), "more than"));
      } while (!pieces.finish());
      EXPECT_TRUE(holds(result, values_of(whole))) << name_of(reduce);
    }
  }
}

TEST_F(Piecewise, AsksForThePiecesAgainIfLargeItemsCancel) {
  const Tensor table = make(DType::float64, {0});
  PiecewiseReduction pieces(context_, table, {.order = Order::exact});
  int passes = 0;
  do {
    ++passes;
    for (const double item : {1e300, 1e150, 1.0, -1e300, -1e150})
      pieces.add(longs({0}), make(DType::float64, {item}));
  } while (!pieces.finish());
  EXPECT_EQ(passes, 2);
  EXPECT_TRUE(holds(table, {1}));
}

TEST_F(Piecewise, ABadPieceAddsNothing) {
  const Tensor table = floats({10, 20});
  PiecewiseReduction pieces(context_, table);
  int calls = 0;
  pieces.add(longs({0, 1, 1}), floats({1, 2, 3}), [&] { ++calls; });
  EXPECT_EQ(calls, 1);
  EXPECT_TRUE(mentions(message_of<IndexError>([&] {
                         pieces.add(longs({0, 2}), floats({5, 5}));
                       }),
                       "the value 2 at position 4"));
  EXPECT_TRUE(mentions(message_of([&] { pieces.add(longs({0}), floats({5, 5})); }), "src"));
  EXPECT_TRUE(holds(table, {10, 20}));
  pieces.add(longs({0}), floats({4}));
  EXPECT_TRUE(pieces.finish());
  EXPECT_TRUE(holds(table, {15, 25}));
  EXPECT_TRUE(mentions(message_of([&] { pieces.add(longs({0}), floats({4})); }), "finished"));
  EXPECT_TRUE(mentions(
      message_of([&] { PiecewiseReduction(context_, table, {.strategy = Strategy::direct}); }),
      "strategy"));
}

}  // namespace
}  // namespace strew::test
