// Every operator, under every strategy that is legal, against the naive reference.

#include <map>

#include "tests/support/random_case.hpp"

namespace strew::test {
namespace {

class Property : public testing::TestWithParam<Family> {
 protected:
  /// Runs `check` under each strategy, and counts those that were legal.
  void for_each_strategy(const std::function<void(Strategy)>& check) {
    for (const Strategy strategy : every<Strategy>()) {
      SCOPED_TRACE(name_of(strategy));
      try {
        check(strategy);
        if (Runtime::of(context_).decision.strategy == name_of(strategy)) ++runs_[strategy];
      } catch (const ArgumentError& error) {
        ASSERT_NE(strategy, Strategy::automatic) << error.what();
        ASSERT_TRUE(mentions(error.what(), "is not legal here"));
      }
    }
  }

  void expect_runs_up_to(Strategy last) {
    for (const Strategy strategy : every<Strategy>()) {
      if (strategy == Strategy::automatic || strategy > last) continue;
      EXPECT_GE(runs_[strategy], 10) << name_of(strategy);
    }
  }

  Context context_;
  std::map<Strategy, int> runs_;
};

const Index& only_index(const Picks& picks) { return picks.indices.at(0).value(); }

TEST_P(Property, GathersMatchTheReference) {
  for (int seed = 0; seed < 150 && !HasFailure(); ++seed) {
    SCOPED_TRACE(text("seed ", seed));
    RandomCase random(seed);
    const auto dtype = random.pick(every<DType>());
    const auto bounds = random.pick(every<Bounds>());
    const Picks picks = random.picks(GetParam(), bounds);
    const Values values = random.values(dtype, element_count(picks.table), Reduce::assign);
    const Tensor table = make(dtype, picks.table, random.strides(picks.table), values);
    const Scalar fill = random.values(dtype, 1, Reduce::assign).front();
    const Values expected = reference::gather(values, picks.places, fill);
    const Shape strides = random.strides(picks.shape);

    for_each_strategy([&](Strategy strategy) {
      const Tensor result = make(dtype, picks.shape, strides, Values(expected.size(), 1));
      const GatherOptions options{.bounds = bounds, .fill = fill, .strategy = strategy};
      if (GetParam() == Family::advanced) {
        EXPECT_EQ(index_shape(context_, table, picks.indices), picks.shape);
        index(context_, result, table, picks.indices, options);
      } else {
        (GetParam() == Family::elements ? gather : index_select)(context_, result, table, picks.dim,
                                                                 only_index(picks), options);
      }
      EXPECT_TRUE(holds(result, expected));
    });
  }
  expect_runs_up_to(Strategy::team);
}

TEST_P(Property, ScattersMatchTheReference) {
  int seed = 0;
  for (const DType dtype : every<DType>()) {
    for (const Reduce reduce : every<Reduce>()) {
      if (reduce == Reduce::mean && dtype == DType::boolean) continue;
      if (reduce >= Reduce::amin && is_complex(dtype)) continue;
      for (int round = 0; round < 3 && !HasFailure(); ++round) {
        SCOPED_TRACE(text(name_of(dtype), ' ', name_of(reduce), ", seed ", ++seed));
        RandomCase random(seed);
        const auto bounds = random.pick(every<Bounds>());
        const bool include_self = !random.one_in(3);
        const Picks picks = random.picks(GetParam(), bounds);
        const Values own = random.values(dtype, element_count(picks.table), reduce);
        const Values values = random.values(dtype, std::ssize(picks.places), reduce);
        const Tensor src = make(dtype, picks.shape, random.strides(picks.shape), values);
        const Values expected =
            reference::scatter(dtype, own, picks.places, values, reduce, include_self);
        const Shape strides = random.strides(picks.table);

        for_each_strategy([&](Strategy strategy) {
          const Tensor table = make(dtype, picks.table, strides, own);
          const ScatterOptions options{reduce, include_self, bounds, Order::fixed, strategy};
          if (GetParam() == Family::advanced) {
            index_put(context_, table, picks.indices, src, options);
          } else {
            (GetParam() == Family::elements ? scatter : index_reduce)(
                context_, table, picks.dim, only_index(picks), src, options);
          }
          EXPECT_TRUE(holds(table, expected));
        });
      }
    }
  }
  expect_runs_up_to(Strategy::direct);
}

TEST_P(Property, GradientsAreSumsIntoZeros) {
  for (int seed = 1000; seed < 1120 && !HasFailure(); ++seed) {
    SCOPED_TRACE(text("seed ", seed));
    RandomCase random(seed);
    const auto dtype =
        random.pick<DType>({DType::float16, DType::bfloat16, DType::float32, DType::float64});
    const auto bounds = random.pick(every<Bounds>());
    const Picks picks = random.picks(GetParam(), bounds);
    const Values values = random.values(dtype, std::ssize(picks.places), Reduce::sum);
    const Tensor grad = make(dtype, picks.shape, random.strides(picks.shape), values);
    const Values expected = reference::scatter(dtype, Values(element_count(picks.table)),
                                               picks.places, values, Reduce::sum, true);
    const Shape strides = random.strides(picks.table);

    for_each_strategy([&](Strategy strategy) {
      const Tensor result = make(dtype, picks.table, strides, Values(expected.size(), 7));
      const GatherOptions options{.bounds = bounds, .strategy = strategy};
      if (GetParam() == Family::advanced) {
        index_backward(context_, result, picks.indices, grad, options);
      } else {
        (GetParam() == Family::elements ? gather_backward : index_select_backward)(
            context_, result, picks.dim, only_index(picks), grad, options);
      }
      EXPECT_TRUE(holds(result, expected));
    });
  }
  expect_runs_up_to(Strategy::direct);
}

INSTANTIATE_TEST_SUITE_P(Families, Property,
                         testing::Values(Family::elements, Family::slices, Family::advanced));

}  // namespace
}  // namespace strew::test
