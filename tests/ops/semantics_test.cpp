// Small cases whose right answers can be seen by eye.

#include <cmath>

#include "tests/support/arrays.hpp"
#include "tests/support/reference.hpp"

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

TEST_F(Semantics, NarrowTypesAccumulateWide) {
  EXPECT_TRUE(holds(reduce_all(filled(DType::float16, {100'000}, 3), Reduce::mean), {3}));

  EXPECT_TRUE(holds(reduce_all(filled(DType::int8, {3}, 100), Reduce::sum), {44}));
}

TEST_F(Semantics, IntegerMeansRoundDown) {
  EXPECT_TRUE(holds(reduce_all(longs({-1, -2}), Reduce::mean), {-2}));
  EXPECT_TRUE(holds(reduce_all(longs({1, 2}), Reduce::mean), {1}));
}

TEST_F(Semantics, AnIntegerMeanIsTrueWhereItsSumOverflows) {
  const auto mean = [&](DType dtype, const Values& values) {
    return reduce_all(make(dtype, values), Reduce::mean);
  };
  EXPECT_TRUE(holds(mean(DType::int64, {INT64_MAX, INT64_MAX - 3}), {INT64_MAX - 2}));
  EXPECT_TRUE(holds(mean(DType::int64, {INT64_MIN, INT64_MIN + 1, INT64_MIN}), {INT64_MIN}));
  EXPECT_TRUE(holds(mean(DType::int64, {INT64_MIN, INT64_MAX}), {-1}));
  EXPECT_TRUE(holds(mean(DType::uint64, Values(1000, UINT64_MAX)), {UINT64_MAX}));
}

TEST_F(Semantics, NanWinsAndZerosAreOrdered) {
  EXPECT_TRUE(holds(reduce_all(floats({1, NAN, 2}), Reduce::amax), {NAN}));
  EXPECT_TRUE(holds(reduce_all(floats({1, -NAN, 2}), Reduce::amin), {NAN}));
  EXPECT_TRUE(holds(reduce_all(floats({-0.0, 0.0, -0.0}), Reduce::amax), {0.0}));
  EXPECT_TRUE(holds(reduce_all(floats({0.0, -0.0, 0.0}), Reduce::amin), {-0.0}));
  EXPECT_TRUE(holds(reduce_all(floats({-0.0, -0.0}), Reduce::sum), {-0.0}));
}

TEST_F(Semantics, RunsAre256ItemsLong) {
  // Adding 1 to 2^24 is lost to rounding, so only the ones in later runs count.
  for (const int length : {256, 258, 512}) {
    Values items(length, 1);
    items.front() = 1 << 24;
    EXPECT_TRUE(holds(reduce_all(floats(items), Reduce::sum), {(1 << 24) + length - 256}));
  }
}

TEST_F(Semantics, ASparseUpdateInPlaceStopsAtOneRun) {
  if (Runtime::of(context_).device.is_gpu) GTEST_SKIP() << "a GPU has no strategy direct";
  // One row's contributions are spread among many others, and so over the counters of all threads.
  const auto add = [&](int64_t ones, const ScatterOptions& options) {
    constexpr int64_t count = 100'000;
    Values index(count);
    for (int64_t i = 0; i < count; ++i) index[i] = i % 380 == 0 && i / 380 < ones ? 0 : 1 + i % 999;
    const Tensor table = filled(DType::float32, {20 * count}, 1 << 24);
    index_reduce(context_, table, 0, longs(index), filled(DType::float32, {}, 1), options);
    return numbers_of(restrided(table, {1}, {1})).front() - (1 << 24);
  };
  EXPECT_EQ(add(255, {.strategy = Strategy::direct}), 0);
  EXPECT_TRUE(mentions(message_of([&] { add(256, {.strategy = Strategy::direct}); }),
                       "longer than one run"));
  EXPECT_EQ(add(257, {}), 2);
  EXPECT_LE(add(257, {.order = Order::any, .strategy = Strategy::direct}), 258);
}

TEST_F(Semantics, ASmallCallHasRunsToo) {
  for (const int64_t others : {0, 1, 100, 255}) {
    for (const int64_t length : {255, 256, 257, 260}) {
      // The contributions to row 1 take every second position, until they run out.
      Values index(others + length, 0);
      for (int64_t i = 0; i < others; ++i) index[2 * i] = 1;
      const Tensor table = floats({1 << 24, 0});
      index_reduce(context_, table, 0, longs(index), filled(DType::float32, {}, 1.5));
      const Values ones(length, 1.5);
      const Values expected = reference::scatter(
          DType::float32, {1 << 24}, reference::Places(length, 0), ones, Reduce::sum, true);
      EXPECT_TRUE(holds(table, {expected.front(), 1.5 * static_cast<double>(others)}))
          << others << ' ' << length;
    }
  }
}

TEST_F(Semantics, ABandedIndexDoesNotPassForSorted) {
  const auto reason = [&](int64_t band) {
    Values index(100'000);
    for (int64_t i = 0; i < std::ssize(index); ++i) index[i] = i / 4 + i * 7 % band;
    index_reduce(context_, filled(DType::float32, {26'000}, 0), 0, longs(index),
                 filled(DType::float32, {}, 1), {.reduce = Reduce::mean});
    return Runtime::of(context_).decision.reason;
  };
  if (Runtime::of(context_).device.is_gpu) GTEST_SKIP() << "a GPU samples only for atomics";
  EXPECT_EQ(reason(1), "the indices look sorted");
  EXPECT_NE(reason(20), "the indices look sorted");
}

TEST_F(Semantics, BoundsModes) {
  const Tensor index = longs({-4, -1, 0, 2, 3, 7});
  EXPECT_EQ(lookup(longs({-3, -1, 2}), {.bounds = Bounds::error}), (Numbers{10, 12, 12}));
  EXPECT_EQ(lookup(index, {.bounds = Bounds::clamp}), (Numbers{10, 10, 10, 12, 12, 12}));
  EXPECT_EQ(lookup(index, {.bounds = Bounds::wrap}), (Numbers{12, 12, 10, 12, 10, 11}));
  EXPECT_EQ(lookup(index, {.bounds = Bounds::skip, .fill = -1}), (Numbers{-1, -1, 10, 12, -1, -1}));
}

TEST_F(Semantics, OnlyTheFormsOfNumPyCountFromTheEndByDefault) {
  Context context;
  const Tensor table = longs({10, 11});
  const Tensor last = longs({-1});
  const Tensor one = longs({0});
  const std::function<void()> strict[] = {[&] { gather(context, one, table, 0, last); },
                                          [&] { index_reduce(context, table, 0, last, one); },
                                          [&] {
                                            embedding_bag(context, one, table, last, longs({0, 1}));
                                          },
                                          [&] { Plan(context, last, 2); },
                                          [&] { IndexPlan::for_gather(context, table, 0, last); },
                                          [&] { EdgePlan(context, last, 2, last, 2); }};
  for (const auto& call : strict)
    EXPECT_TRUE(mentions(message_of<IndexError>(call), "set bounds to skip"));
  take(context, one, table, last);
  EXPECT_TRUE(holds(one, {11}));
  IndexPlan::for_take(context, table, last).reduce(context, table, longs({5}));
  Plan(context, last, 2, {.bounds = Bounds::error}).gather(context, one, table);
  EXPECT_TRUE(holds(one, {5}));
}

TEST_F(Semantics, IndicesAreCheckedAtFullWidth) {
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

TEST_F(Semantics, AnIndexThatIsBroadcastToNothingIsNeverRead) {
  const Memory memory = longs({0}).memory();
  const ConstTensor index(nullptr, DType::int64, {0, 600}, {0, 1}, memory);
  const Tensor table = filled(DType::float32, {2, 3}, 1);
  const Tensor src = filled(DType::float32, {2, 600}, 1);
  for (const Reduce reduce : {Reduce::assign, Reduce::sum, Reduce::mean, Reduce::amax}) {
    const Gradients gradients{filled(DType::float32, {2, 3}, 7),
                              filled(DType::float32, {2, 600}, 7)};
    scatter_backward(context_, gradients, table, 1, index, src, table, {.reduce = reduce});
    EXPECT_TRUE(holds(*gradients.input, {1, 1, 1, 1, 1, 1}));
    EXPECT_EQ(total(context_, *gradients.src), 0);
  }
  IndexPlan::for_gather(context_, table, 1, index).reduce(context_, table, src);
  EXPECT_TRUE(holds(table, {1, 1, 1, 1, 1, 1}));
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

TEST_F(Semantics, RankZeroInTheOtherOperators) {
  const Tensor zero = filled(DType::int64, {}, 0);
  const Tensor truth = filled(DType::boolean, {}, true);
  const Tensor value = filled(DType::float32, {}, 5);
  const Tensor result = filled(DType::float32, {}, 0);
  take(context_, result, value, zero);
  put(context_, result, zero, value, {.reduce = Reduce::prod});
  EXPECT_TRUE(holds(result, {25}));
  gather_nd(context_, result, floats({7, 8}), longs({1}));
  EXPECT_TRUE(holds(result, {8}));
  masked_scatter(context_, result, truth, value);
  const Tensor twice = floats({0, 0});
  masked_select(context_, twice, result, make(DType::boolean, {true, false, true}));
  EXPECT_TRUE(holds(twice, {5, 5}));
  EXPECT_EQ(nonzero_shape(context_, value), (Shape{1, 0}));
  EXPECT_EQ(nonzero_shape(context_, zero), (Shape{0, 0}));
  nonzero(context_, make(DType::int64, {1, 0}, {}), value);

  const Gradients gradients{filled(DType::float32, {}, 0), filled(DType::float32, {}, 0)};
  put_backward(context_, gradients, filled(DType::float32, {}, 2), zero, value,
               filled(DType::float32, {}, 3), {.reduce = Reduce::prod});
  EXPECT_TRUE(holds(*gradients.input, {15}));
  EXPECT_TRUE(holds(*gradients.src, {6}));
}

TEST_F(Semantics, GatherNdKeepsItsBatchDimensions) {
  const Tensor table = make(DType::float32, {2, 2, 2}, {0, 1, 2, 3, 4, 5, 6, 7});
  const Tensor index = make(DType::int64, {2, 1}, {1, -2});
  ASSERT_EQ(gather_nd_shape(table, index, 1), (Shape{2, 2}));
  const Tensor result = filled(DType::float32, {2, 2}, 0);
  gather_nd(context_, result, table, index, 1);
  EXPECT_TRUE(holds(result, {2, 3, 4, 5}));
  gather_nd_backward(context_, table, index, 1, result);
  EXPECT_TRUE(holds(table, {0, 0, 2, 3, 4, 5, 0, 0}));
}

TEST_F(Semantics, AnEmptyTupleNamesTheWholeInput) {
  const Tensor table = floats({1, 2});
  scatter_nd(context_, table, make(DType::int64, {2, 0}, {}),
             make(DType::float32, {2, 2}, {10, 20, 30, 40}), {.reduce = Reduce::sum});
  EXPECT_TRUE(holds(table, {41, 62}));
}

TEST_F(Semantics, MaskedSelectBroadcastsItsInput) {
  const Tensor table = make(DType::float32, {2, 1}, {5, 6});
  const Tensor mask = make(DType::boolean, {2, 3}, {true, false, true, false, true, false});
  ASSERT_EQ(masked_select_shape(context_, table, mask), Shape{3});
  const Tensor result = floats({0, 0, 0});
  masked_select(context_, result, table, mask);
  EXPECT_TRUE(holds(result, {5, 5, 6}));
  masked_select_backward(context_, table, mask, floats({1, 2, 4}));
  EXPECT_TRUE(holds(table, {3, 4}));
}

TEST_F(Semantics, TheUnreadPartOfASourceHasNoGradient) {
  const Tensor src = make(DType::float32, {2, 2}, {1, 2}, {1, 2, 3, 4});
  const Tensor src_grad = make(DType::float32, {2, 2}, {1, 2}, {7, 7, 7, 7});
  const Tensor mask = make(DType::boolean, {true, false, true, true});
  const Tensor table = floats({0, 0, 0, 0});
  masked_scatter(context_, table, mask, src);
  EXPECT_TRUE(holds(table, {1, 0, 2, 3}));
  masked_scatter_backward(context_, {.src = src_grad}, table, mask, src, floats({5, 6, 7, 8}));
  EXPECT_TRUE(holds(src_grad, {5, 7, 8, 0}));
  for (const Reduce reduce : {Reduce::assign, Reduce::sum}) {
    scatter_backward(context_, {.src = src_grad}, src, 0, filled(DType::int8, {1, 1}, 1), src, src,
                     {.reduce = reduce});
    EXPECT_TRUE(holds(src_grad, {3, 0, 0, 0}));
  }
}

TEST_F(Semantics, AGradientMayOverwriteItsOperands) {
  const Tensor grad = floats({6, 8});
  const Tensor src = floats({2, 3});
  index_reduce_backward(context_, {.input = grad, .src = src}, floats({5, 1}), 0, longs({0, 0}),
                        src, grad, {.reduce = Reduce::prod});
  EXPECT_TRUE(holds(grad, {36, 8}));
  EXPECT_TRUE(holds(src, {90, 60}));
}

TEST_F(Semantics, NonzeroKnowsTheZerosOfEveryType) {
  for (const DType dtype : every<DType>()) {
    const bool is_floating = is_real_float(part_type(dtype));
    const Scalar last = is_complex(dtype) ? Scalar(std::complex(0.0, 1.0))
                        : is_floating     ? Scalar(NAN)
                        : is_signed_integer(dtype)
                            ? Scalar(-std::ldexp(1.0, static_cast<int>(8 * size_of(dtype) - 1)))
                            : Scalar(1);
    const Tensor input = make(dtype, {2, 3}, {-1, 2}, {0, 1, -0.0, 1, 0, last});
    ASSERT_EQ(nonzero_shape(context_, input), (Shape{3, 2})) << name_of(dtype);
    const Tensor result = make(DType::int64, {3, 2}, {1, 3}, Values(6, 9));
    nonzero(context_, result, input);
    EXPECT_TRUE(holds(result, {0, 1, 1, 0, 1, 2})) << name_of(dtype);
  }
  EXPECT_EQ(nonzero_shape(context_, floats({1e-45})), (Shape{1, 1}));
  EXPECT_EQ(nonzero_shape(context_, make(DType::float32, {3, 0}, {})), (Shape{0, 2}));
}

TEST_F(Semantics, NonzeroIsRowMajorAcrossThreads) {
  constexpr int64_t rows = 700;
  constexpr int64_t columns = 301;
  std::vector<float> input(rows * columns);
  std::vector<int64_t> expected;
  for (int64_t i = 0; i < rows * columns; i += 1 + i * i % 23) {
    input[i] = 1;
    expected.insert(expected.end(), {i / columns, i % columns});
  }
  const Tensor result =
      allocate("test", DType::int64, {std::ssize(expected) / 2, 2}, kernel_memory);
  nonzero(context_, result, upload(context_, input, {rows, columns}));
  EXPECT_TRUE(download<int64_t>(context_, result) == expected);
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

TEST_F(Semantics, OverlappingOperandsAreReadAsIfCopied) {
  const Tensor both = longs({30, 20, 10, 40});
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
