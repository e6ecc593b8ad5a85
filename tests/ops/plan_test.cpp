// What is particular to plans and sparse gradients. The property tests cover their results.

#include <set>

#include "tests/support/families.hpp"

namespace strew::test {
namespace {

TEST(Plans, KeepTheirOwnIndicesAndServeAnyWidthAndType) {
  Context context;
  const Tensor index = longs({3, 1, 3});
  const Plan plan(context, {index, 1}, 4);
  put(context, index, longs({0, 1, 2}), longs({99, 99, 99}));
  EXPECT_EQ(plan.distinct_rows(), 2);

  Context other;
  const Tensor counts = filled(DType::uint8, {4}, 0);
  plan.reduce(other, counts, filled(DType::uint8, {}, 1));
  EXPECT_TRUE(holds(counts, {1, 0, 2, 0}));
  const Tensor rows = filled(DType::float64, {3, 2}, 0);
  plan.gather(context, rows, make(DType::float64, {4, 2}, {0, 1, 2, 3, 4, 5, 6, 7}));
  EXPECT_TRUE(holds(rows, {4, 5, 0, 1, 4, 5}));
}

TEST(Plans, RefuseOperandsThatTheyWereNotMadeFor) {
  Context context;
  const Tensor first = longs({0});
  const Tensor one = floats({1});
  const Tensor pair = floats({1, 2});
  const Plan plan(context, first, 300, {.bounds = Bounds::clamp});
  const Tensor table = filled(DType::float32, {300}, 0);
  const EdgePlan edges(context, first, 2, first, 1);
  const std::vector<std::pair<std::string, std::function<void()>>> cases{
      {"Plan::gather: input has shape [2], but the plan was made for 300 rows",
       [&] { plan.gather(context, one, pair); }},
      {"bounds is wrap, but the plan was made with clamp",
       [&] { plan.reduce(context, table, one, {.bounds = Bounds::wrap}); }},
      {"the plan reduces 1 rows into 2, but the operands have 2 and 1",
       [&] { edges.reduce(context, one, pair); }},
      {"the extent -1 is negative", [&] { Plan(context, first, -1); }},
      {"BagPlan: offsets has the value 2",
       [&] {
         BagPlan(context, first, 1, longs({0, 2}));
       }},
      {"the plan is for segment_reduce, which has no sparse gradient",
       [&] {
         BagPlan(context, 1, longs({0, 1}))
             .reduce_sparse_backward(context, longs({0}), floats({0}), one, one);
       }},
      {"rows is int8, which cannot hold 299",
       [&] { plan.gather_sparse_backward(context, make(DType::int8, {0}), one, one); }},
      {"index names 1 distinct rows, but rows has room for 0",
       [&] { plan.gather_sparse_backward(context, longs({}), one, one); }},
  };
  for (const auto& [cause, call] : cases) EXPECT_TRUE(mentions(message_of(call), cause));
}

TEST(Plans, ServeOnlyTheUseThatTheyWereMadeFor) {
  Context context;
  const Tensor index = longs({1, 1});
  const Tensor table = floats({1, 2});
  const Tensor rows = floats({0, 0});
  const auto check = [&](const auto& gathers, const auto& reduces) {
    gathers.gather(context, rows, floats({1, 2}));
    EXPECT_TRUE(holds(rows, {2, 2}));
    reduces.gather_backward(context, table, rows);
    reduces.reduce(context, table, rows, {.reduce = Reduce::prod});
    EXPECT_TRUE(holds(table, {0, 16}));
    EXPECT_TRUE(mentions(message_of([&] { gathers.reduce(context, table, rows); }),
                         "Plan::reduce: the plan was made only for PlanUse::gather"));
    EXPECT_THROW(gathers.gather_backward(context, table, rows), ArgumentError);
    EXPECT_THROW(reduces.gather(context, rows, table), ArgumentError);
    EXPECT_THROW(reduces.reduce_backward(context, {.src = rows}, table, rows, table),
                 ArgumentError);
  };
  const Plan gathers(context, index, 2, {.use = PlanUse::gather});
  check(gathers, Plan(context, index, 2, {.use = PlanUse::reduce}));
  check(IndexPlan::for_take(context, table, index, {.use = PlanUse::gather}),
        IndexPlan::for_take(context, table, index, {.use = PlanUse::reduce}));
  EXPECT_THROW((void)gathers.distinct_rows(), ArgumentError);
}

TEST(Plans, NameTheDimensionOfABadIndex) {
  Context context;
  EXPECT_TRUE(mentions(message_of<IndexError>([&] { Plan(context, longs({5}), 3, {.dim = -1}); }),
                       "out of range for dimension -1 of extent 3"));
}

TEST(IndexPlans, KeepTheirOwnMaskAndRefuseOtherShapes) {
  Context context;
  const Tensor table = floats({1, 2});
  const Tensor mask = make(DType::boolean, {2, 2}, {0, 1, 1, 1});
  const auto plan = IndexPlan::for_masked_select(context, table, mask);
  index_put(context, mask, {}, filled(DType::boolean, {}, 0));
  const Tensor result = filled(DType::float32, plan.result_shape(), 0);
  plan.gather(context, result, table);
  EXPECT_TRUE(holds(result, {2, 1, 2}));
  EXPECT_TRUE(mentions(message_of([&] { plan.gather(context, result, floats({1})); }),
                       "IndexPlan::gather: input has shape [1], but the plan was made for [2]"));
  EXPECT_TRUE(mentions(message_of([&] { plan.reduce(context, table, result); }),
                       "mask has shape [2, 2], which does not broadcast to that of input, [2]"));
}

TEST(IndexPlans, TakeBatchDimensions) {
  Context context;
  const Tensor table = make(DType::float32, {2, 2}, {1, 2, 3, 4});
  const auto plan = IndexPlan::for_gather_nd(context, table, make(DType::int8, {2, 1}, {1, 0}), 1);
  const Tensor result = floats({0, 0});
  plan.gather(context, result, table);
  EXPECT_TRUE(holds(result, {2, 3}));
  plan.gather_backward(context, table, result);
  EXPECT_TRUE(holds(table, {0, 2, 3, 0}));
}

TEST(Plans, GiveTheirGroupsAsCompressedRows) {
  Context context;
  const Plan plan(context, make(DType::int8, {2, 3}, {3, -1, 1, 3, 9, 1}), 5,
                  {.bounds = Bounds::skip});
  ASSERT_EQ(plan.contributions(), 4);
  const Tensor offsets = filled(DType::uint16, {6}, 9);
  const Tensor positions = make(DType::int64, {4}, {-2}, Values(4, 9));
  plan.compressed_rows(context, offsets, positions);
  EXPECT_TRUE(holds(offsets, {0, 0, 2, 2, 4, 4}));
  EXPECT_TRUE(holds(positions, {2, 5, 0, 3}));
}

TEST(Plans, MayBeEmpty) {
  Context context;
  const Tensor offsets = filled(DType::int32, {3}, 9);
  const Tensor table = floats({1, 2});
  for (const Tensor& index : {longs({}), longs({5})}) {
    const Plan plan(context, index, 2, {.bounds = Bounds::skip});
    plan.compressed_rows(context, offsets, longs({}));
    EXPECT_TRUE(holds(offsets, {0, 0, 0}));
    plan.gather_backward(context, table, filled(DType::float32, index.shape(), 1));
    EXPECT_TRUE(holds(table, {0, 0}));
  }
  Plan(context, longs({0, 1}), 0, {.bounds = Bounds::skip})
      .gather(context, table, floats({}), {.fill = 4});
  EXPECT_TRUE(holds(table, {4, 4}));
}

TEST(SparseGradients, AreTheTouchedRowsOfTheDenseOne) {
  Context context;
  for (int seed = 0; seed < 80 && !HasFailure(); ++seed) {
    SCOPED_TRACE(text("seed ", seed));
    RandomCase random(seed);
    const auto dtype = random.pick(real_types);
    const auto bounds = random.pick(every<Bounds>());
    const Picks picks = random.picks(Family::slices, bounds);
    const Index& index = *picks.indices[0];
    const int64_t extent = picks.table[picks.dim];
    const Tensor grad = random.tensor(
        dtype, picks.shape, random.values(dtype, element_count(picks.shape), Reduce::sum));
    const Tensor dense = filled(dtype, picks.table, 7);
    index_select_backward(context, dense, picks.dim, index, grad, {.bounds = bounds});
    std::set<int64_t> touched;
    for (const int64_t place : picks.places) {
      if (place >= 0) touched.insert(coordinates(picks.table, place)[picks.dim]);
    }

    const Tensor rows = random.tensor(DType::int32, {extent}, Values(extent, 7));
    const Tensor sums = random.tensor(dtype, picks.table, Values(dense.size(), 7));
    const Plan plan(context, index, extent, {picks.dim, bounds});
    int64_t count = plan.distinct_rows();
    if (seed % 2 == 0) {
      plan.gather_sparse_backward(context, rows, sums, grad);
    } else {
      count = index_select_sparse_backward(context, rows, sums, extent, picks.dim, index, grad,
                                           {.bounds = bounds});
    }
    const Tensor used = restrided(rows, {count}, rows.strides());
    ASSERT_TRUE(holds(used, {touched.begin(), touched.end()}));
    const Tensor expected = filled(dtype, index_select_shape(dense, picks.dim, used), 0);
    index_select(context, expected, dense, picks.dim, used);
    EXPECT_TRUE(holds(restrided(sums, expected.shape(), sums.strides()), values_of(expected)));
  }
}

TEST(SparseGradients, CostNothingForTheRowsThatTheyDoNotTouch) {
  Context context;
  constexpr int64_t extent = int64_t{1} << 50;
  const Tensor rows = longs({0, 0, 0});
  const Tensor sums = floats({9, 9, 9});
  EXPECT_EQ(index_select_sparse_backward(context, rows, sums, extent, 0, longs({-1, 5, extent - 1}),
                                         floats({1, 2, 4}), {.bounds = Bounds::error}),
            2);
  EXPECT_TRUE(holds(rows, {5, extent - 1, 0}));
  EXPECT_TRUE(holds(sums, {2, 5, 9}));
}

}  // namespace
}  // namespace strew::test
