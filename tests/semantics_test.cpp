// Small cases whose right answers can be seen by eye, many of them wrong in other libraries.

#include <cmath>

#include "tests/support/arrays.hpp"

namespace strew::test {
namespace {

class Semantics : public testing::Test {
 protected:
  /// All of `src` reduced into one slot, without its own value.
  Tensor reduce_all(const Tensor& src, Reduce reduce) {
    Tensor slot = filled(src.dtype(), {1}, 0);
    index_reduce(context_, slot, 0, filled(DType::int32, src.shape(), 0), src,
                 {.reduce = reduce, .include_self = false});
    return slot;
  }

  Numbers lookup(const Index& index, const GatherOptions& options) {
    const Tensor result = filled(DType::float32, index.values().shape(), 0);
    index_select(context_, result, floats({10, 11, 12}), 0, index, options);
    return numbers_of(result);
  }

  Context context_;
};

TEST_F(Semantics, TheLastAssignmentWins) {
  const Tensor table = floats({0, 0, 0, 9});
  scatter(context_, table, 0, longs({0, 1, 1, 1, 2}), floats({11, 12, 13, 14, 15}));
  EXPECT_TRUE(holds(table, {11, 14, 15, 9}));
}

TEST_F(Semantics, NarrowTypesAccumulateWide) {
  EXPECT_TRUE(holds(reduce_all(filled(DType::bfloat16, {1000}, 1), Reduce::sum), {1000}));
  EXPECT_TRUE(holds(reduce_all(filled(DType::float16, {100'000}, 3), Reduce::mean), {3}));
  EXPECT_TRUE(holds(reduce_all(filled(DType::int8, {3}, 100), Reduce::mean), {100}));
  EXPECT_TRUE(holds(reduce_all(filled(DType::int8, {3}, 100), Reduce::sum), {44}));
}

TEST_F(Semantics, IntegerMeansRoundDown) {
  EXPECT_TRUE(holds(reduce_all(longs({-1, -2}), Reduce::mean), {-2}));
  EXPECT_TRUE(holds(reduce_all(longs({1, 2}), Reduce::mean), {1}));
}

TEST_F(Semantics, NanWinsAndZerosAreOrdered) {
  EXPECT_TRUE(holds(reduce_all(floats({1, NAN, 2}), Reduce::amax), {NAN}));
  EXPECT_TRUE(holds(reduce_all(floats({1, -NAN, 2}), Reduce::amin), {NAN}));
  EXPECT_TRUE(holds(reduce_all(floats({-0.0, 0.0, -0.0}), Reduce::amax), {0.0}));
  EXPECT_TRUE(holds(reduce_all(floats({0.0, -0.0, 0.0}), Reduce::amin), {-0.0}));
  EXPECT_TRUE(holds(reduce_all(floats({-0.0, -0.0}), Reduce::sum), {-0.0}));
}

TEST_F(Semantics, RunsAre256ItemsLong) {
  // Beside 2^24 a one is lost, so only the ones in later runs count.
  for (const int length : {256, 258, 512}) {
    Values items(length, 1);
    items.front() = 1 << 24;
    EXPECT_TRUE(holds(reduce_all(floats(items), Reduce::sum), {(1 << 24) + length - 256}));
  }
}

TEST_F(Semantics, UpdatingInPlaceStopsAtOneRun) {
  // One row's contributions are spread among many others, and so over the counters of all threads.
  const auto add = [&](int64_t ones, const ScatterOptions& options) {
    constexpr int64_t count = 100'000;
    Values index(count);
    for (int64_t i = 0; i < count; ++i) index[i] = i % 380 == 0 && i / 380 < ones ? 0 : 1 + i % 999;
    const Tensor table = filled(DType::float32, {1000}, 1 << 24);
    index_reduce(context_, table, 0, longs(index), filled(DType::float32, {}, 1), options);
    return numbers_of(table).front() - (1 << 24);
  };
  EXPECT_EQ(add(255, {.strategy = Strategy::direct}), 0);
  EXPECT_TRUE(mentions(message_of([&] { add(256, {.strategy = Strategy::direct}); }),
                       "longer than one run"));
  EXPECT_EQ(add(257, {}), 2);
  EXPECT_LE(add(257, {.order = Order::any, .strategy = Strategy::direct}), 258);
}

TEST_F(Semantics, ABandedIndexDoesNotPassForSorted) {
  const auto reason = [&](int64_t band) {
    Values index(100'000);
    for (int64_t i = 0; i < std::ssize(index); ++i) index[i] = i / 4 + i * 7 % band;
    index_reduce(context_, filled(DType::float32, {26'000}, 0), 0, longs(index),
                 filled(DType::float32, {}, 1), {.reduce = Reduce::mean});
    return Runtime::of(context_).decision.reason;
  };
  if (on_gpu) GTEST_SKIP() << "only host calls are sampled";
  EXPECT_EQ(reason(1), "the indices look sorted");
  EXPECT_NE(reason(20), "the indices look sorted");
}

TEST_F(Semantics, BoundsModes) {
  const Tensor index = longs({-4, -1, 0, 2, 3, 7});
  EXPECT_EQ(lookup(longs({-3, -1, 2}), {}), (Numbers{10, 12, 12}));
  EXPECT_EQ(lookup(index, {.bounds = Bounds::clamp}), (Numbers{10, 10, 10, 12, 12, 12}));
  EXPECT_EQ(lookup(index, {.bounds = Bounds::wrap}), (Numbers{12, 12, 10, 12, 10, 11}));
  EXPECT_EQ(lookup(index, {.bounds = Bounds::skip, .fill = -1}), (Numbers{-1, -1, 10, 12, -1, -1}));
}

TEST_F(Semantics, IndicesAreJudgedAtFullWidth) {
  const Tensor huge =
      make(DType::uint64, {UINT64_MAX, (std::uint64_t{1} << 63) + 2, (std::uint64_t{1} << 32) + 1});
  EXPECT_EQ(lookup(huge, {.bounds = Bounds::clamp}), (Numbers{12, 12, 12}));
  EXPECT_EQ(lookup(huge, {.bounds = Bounds::wrap}), (Numbers{10, 11, 12}));
  EXPECT_EQ(lookup(huge, {.bounds = Bounds::skip}), (Numbers{0, 0, 0}));
  EXPECT_EQ(lookup({longs({INT64_MIN, INT64_MAX}), 1}, {.bounds = Bounds::clamp}),
            (Numbers{10, 12}));
  EXPECT_EQ(lookup({longs({INT64_MIN, INT64_MAX}), 1}, {.bounds = Bounds::wrap}),
            (Numbers{10, 10}));
}

TEST_F(Semantics, BaseOneCountsFromOne) {
  EXPECT_EQ(lookup({longs({1, 3}), 1}, {}), (Numbers{10, 12}));
  EXPECT_EQ(lookup({longs({0, -2, 4}), 1}, {.bounds = Bounds::wrap}), (Numbers{12, 10, 10}));
  EXPECT_EQ(lookup({longs({0, 1, 4}), 1}, {.bounds = Bounds::skip}), (Numbers{0, 10, 0}));
  EXPECT_THROW(lookup({longs({0}), 1}, {}), IndexError);
  EXPECT_THROW(lookup({longs({-1}), 1}, {}), IndexError);
}

TEST_F(Semantics, SkippingFromAnEmptyTableGivesTheFill) {
  const Tensor result = floats({1, 1});
  index_select(context_, result, floats({}), 0, longs({0, 5}), {.bounds = Bounds::skip, .fill = 4});
  EXPECT_TRUE(holds(result, {4, 4}));
}

TEST_F(Semantics, AScalarSourceGoesEverywhere) {
  const Tensor two = filled(DType::float32, {}, 2);
  const Tensor table = filled(DType::float32, {2, 2}, 1);
  scatter(context_, table, 1, make(DType::int8, {2, 1}, {1, 0}), two);
  EXPECT_TRUE(holds(table, {1, 2, 2, 1}));
  index_reduce(context_, table, 0, longs({1, 1}), two);
  EXPECT_TRUE(holds(table, {1, 2, 6, 5}));
  index_put(context_, table, {all, longs({0})}, two, {.reduce = Reduce::prod});
  EXPECT_TRUE(holds(table, {2, 2, 12, 5}));
}

TEST_F(Semantics, ScatterReadsTheLeadingCornerOfALargerSource) {
  const Tensor table = filled(DType::float32, {2, 2}, 0);
  scatter(context_, table, 0, make(DType::int64, {1, 2}, {1, 0}),
          make(DType::float32, {2, 3}, {1, 2, 3, 4, 5, 6}));
  EXPECT_TRUE(holds(table, {0, 2, 1, 0}));
}

TEST_F(Semantics, RankZero) {
  const Tensor zero = filled(DType::int64, {}, 0);
  const Tensor value = filled(DType::float32, {}, 5);
  const Tensor result = filled(DType::float32, {}, 0);
  gather(context_, result, value, 0, zero);
  scatter(context_, result, -1, zero, value, {.reduce = Reduce::sum});
  EXPECT_TRUE(holds(result, {10}));
  index_select(context_, result, floats({7, 8}), 0, filled(DType::int64, {}, 1));
  EXPECT_TRUE(holds(result, {8}));
  index(context_, result, value, {});
  index_put(context_, result, {}, value, {.reduce = Reduce::prod});
  EXPECT_TRUE(holds(result, {25}));
}

TEST_F(Semantics, MasksTakeAsManyDimensionsAsTheyHave) {
  const Tensor table = make(DType::int32, {2, 2, 2}, {0, 1, 2, 3, 4, 5, 6, 7});
  const Indices rows{make(DType::boolean, {2, 2}, {1, 2}, {false, true, true, false})};
  ASSERT_EQ(index_shape(context_, table, rows), (Shape{2, 2}));
  const Tensor result = filled(DType::int32, {2, 2}, 0);
  index(context_, result, table, rows);
  EXPECT_TRUE(holds(result, {2, 3, 4, 5}));
  index_put(context_, table, {make(DType::boolean, {false, true}), all, longs({0})},
            make(DType::int32, {-1, -2}));
  EXPECT_TRUE(holds(table, {0, 1, 2, 3, -1, 5, -2, 7}));
  EXPECT_EQ(index_shape(context_, table, {filled(DType::boolean, {}, true)}), (Shape{1, 2, 2, 2}));
  EXPECT_EQ(index_shape(context_, table, {all, filled(DType::boolean, {}, false)}),
            (Shape{2, 0, 2, 2}));
}

TEST_F(Semantics, AnEmptyIndexChangesNothing) {
  const Tensor table = make(DType::float32, {1, 2}, {1, 2});
  scatter(context_, table, 0, make(DType::int64, {0, 4}, {}), make(DType::float32, {0, 4}, {}));
  EXPECT_TRUE(holds(table, {1, 2}));
}

TEST_F(Semantics, OverlappingOperandsAreReadAsIfCopied) {
  const Tensor both = longs({1, 2, 3, 0});
  scatter(context_, restrided(both, {4}, {-1}, 3), 0, both, longs({10, 20, 30, 40}));
  EXPECT_TRUE(holds(both, {30, 20, 10, 40}));
  index_reduce(context_, both, 0, longs({1, 2, 3, 0}), both);
  EXPECT_TRUE(holds(both, {70, 50, 30, 50}));
  index_select(context_, both, both, 0, longs({3, 0, 1, 2}));
  EXPECT_TRUE(holds(both, {50, 70, 50, 30}));
}

TEST_F(Semantics, AnExpandedInputIsGatheredWithoutACopy) {
  const Tensor wide = restrided(floats({1, 2}), {int64_t{1} << 40, 2}, {0, 1});
  const Tensor result = filled(DType::float32, {2, 2}, 0);
  index_select(context_, result, wide, 0, longs({(int64_t{1} << 40) - 1, 0}));
  EXPECT_TRUE(holds(result, {1, 2, 1, 2}));
}

}  // namespace
}  // namespace strew::test
