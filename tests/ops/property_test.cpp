// Every operator, under every strategy that is legal, against the naive reference.

#include "tests/support/families.hpp"

namespace strew::test {
namespace {

class Property : public StrategyTest, public testing::WithParamInterface<Family> {
 protected:
  /// Every other case goes through a plan.
  Operands draw(RandomCase& random, Bounds bounds) {
    return {context_, GetParam(), random.picks(GetParam(), bounds), bounds, random.one_in(2)};
  }
};

TEST_P(Property, GathersMatchTheReference) {
  for (int seed = 0; seed < 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(text("seed ", seed));
    RandomCase random(seed);
    const auto dtype = random.pick(every<DType>());
    const auto bounds = random.pick(every<Bounds>());
    const Operands operands = draw(random, bounds);
    const Picks& picks = operands.picks();
    const Values values = random.values(dtype, element_count(picks.table), Reduce::assign);
    const Tensor table = make(dtype, picks.table, random.strides(picks.table), values);
    const Scalar fill = random.values(dtype, 1, Reduce::assign).front();
    const Values expected = reference::gather(values, picks.places, fill);
    const Shape strides = random.strides(picks.shape);

    for_each_strategy([&](Strategy strategy) {
      const Tensor result = make(dtype, picks.shape, strides, Values(expected.size(), 1));
      operands.gather(result, table, {.bounds = bounds, .fill = fill, .strategy = strategy});
      EXPECT_TRUE(holds(result, expected));
    });
  }
  expect_runs_up_to(Strategy::team);
}

TEST_P(Property, ScattersMatchTheReference) {
  int seed = 0;
  for (const DType dtype : every<DType>()) {
    for (const Reduce reduce : every<Reduce>()) {
      if (!is_defined(dtype, reduce) || (GetParam() == Family::masked && reduce != Reduce::assign))
        continue;
      for (int round = 0; round < 2 && !HasFailure(); ++round) {
        SCOPED_TRACE(text(name_of(dtype), ' ', name_of(reduce), ", seed ", ++seed));
        RandomCase random(seed);
        const auto bounds = random.pick(every<Bounds>());
        const bool include_self = !random.one_in(3);
        const Operands operands = draw(random, bounds);
        const Picks& picks = operands.picks();
        const Values own = random.values(dtype, element_count(picks.table), reduce);
        const Values values = random.values(dtype, std::ssize(picks.places), reduce);
        const Tensor src = make(dtype, picks.shape, random.strides(picks.shape), values);
        const Values expected =
            reference::scatter(dtype, own, picks.places, values, reduce, include_self);
        const Shape strides = random.strides(picks.table);

        for_each_strategy([&](Strategy strategy) {
          const Tensor table = make(dtype, picks.table, strides, own);
          operands.scatter(table, src, {reduce, include_self, bounds, Order::fixed, strategy});
          EXPECT_TRUE(holds(table, expected));
        });
      }
    }
  }
  expect_runs_up_to(Strategy::direct);
  if (GetParam() != Family::masked && !Runtime::of(context_).device.is_gpu) {
    EXPECT_GE(runs_[Strategy::chunked], 3);
  }
}

// Sums of small whole numbers are exact, so they do not depend on the order. Nor do min and max.
TEST_P(Property, ScattersInAnyOrderLoseNothing) {
  for (int seed = 5000; seed < 5040 && !HasFailure(); ++seed) {
    SCOPED_TRACE(text("seed ", seed));
    RandomCase random(seed);
    const auto dtype =
        random.pick<DType>({DType::float32, DType::float64, DType::int32, DType::int64});
    const auto reduce = GetParam() == Family::masked
                            ? Reduce::assign
                            : random.pick<Reduce>({Reduce::sum, Reduce::amin, Reduce::amax});
    const auto bounds = random.pick(every<Bounds>());
    const Operands operands = draw(random, bounds);
    const Picks& picks = operands.picks();
    const DType drawn = reduce == Reduce::sum && is_real_float(dtype) ? DType::int8 : dtype;
    const Values own = random.values(drawn, element_count(picks.table), reduce);
    const Values values = random.values(drawn, std::ssize(picks.places), reduce);
    const Tensor src = random.tensor(dtype, picks.shape, values);
    const Values expected = reference::scatter(dtype, own, picks.places, values, reduce, true);
    const Shape strides = random.strides(picks.table);

    for (const Order order : {Order::any, Order::exact}) {
      for_each_strategy([&](Strategy strategy) {
        const Tensor table = make(dtype, picks.table, strides, own);
        operands.scatter(table, src, {reduce, true, bounds, order, strategy});
        EXPECT_TRUE(holds(table, expected));
      });
    }
  }
  EXPECT_GE(runs_[Strategy::atomic], 5);
}

TEST_P(Property, GradientsAreSumsIntoZeros) {
  for (int seed = 1000; seed < 1080 && !HasFailure(); ++seed) {
    SCOPED_TRACE(text("seed ", seed));
    RandomCase random(seed);
    const auto dtype = random.pick(real_types);
    const auto bounds = random.pick(every<Bounds>());
    const Operands operands = draw(random, bounds);
    const Picks& picks = operands.picks();
    const Values values = random.values(dtype, std::ssize(picks.places), Reduce::sum);
    const Tensor grad = make(dtype, picks.shape, random.strides(picks.shape), values);
    const Values expected = reference::scatter(dtype, Values(element_count(picks.table)),
                                               picks.places, values, Reduce::sum, true);
    const Shape strides = random.strides(picks.table);

    for_each_strategy([&](Strategy strategy) {
      const Tensor result = make(dtype, picks.table, strides, Values(expected.size(), 7));
      operands.gather_backward(result, grad, {.bounds = bounds, .strategy = strategy});
      EXPECT_TRUE(holds(result, expected));
    });
  }
  expect_runs_up_to(Strategy::direct);
}

TEST_P(Property, ScatterGradientsMatchTheReference) {
  for (int seed = 2000; seed < 2100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(text("seed ", seed));
    RandomCase random(seed);
    const auto dtype = random.pick(real_types);
    const auto bounds = random.pick(every<Bounds>());
    const auto reduce =
        GetParam() == Family::masked ? Reduce::assign : random.pick(every<Reduce>());
    const ScatterOptions options{reduce, random.one_in(2), bounds, Order::fixed,
                                 random.pick<Strategy>({Strategy::automatic, Strategy::team})};
    const Operands operands = draw(random, bounds);
    const Picks& picks = operands.picks();

    Shape src_shape = picks.shape;
    for (int d = 0; d < src_shape.rank() && GetParam() == Family::advanced; ++d) {
      if (random.one_in(3)) src_shape[d] = 1;
    }
    if (random.one_in(6)) src_shape = {};
    const Tensor src =
        random.tensor(dtype, src_shape, random.values(dtype, element_count(src_shape), reduce));
    const ConstTensor spread =
        restrided(src, picks.shape, broadcast_strides(src, picks.shape).value());
    const Values own = random.values(dtype, element_count(picks.table), reduce);
    const Values grad = random.values(dtype, std::ssize(own), Reduce::sum);
    const DType wide = reference::wide(dtype);
    const auto shares = reference::gradients(wide, own, picks.places, values_of(spread), grad,
                                             reduce, options.include_self);
    reference::Places origins;
    for_each_element(
        restrided(src, picks.shape,
                  broadcast_strides(src_shape, row_major_strides(src_shape), picks.shape).value()),
        [&](int64_t /*position*/, int64_t offset) { origins.push_back(offset); });
    const Values for_src =
        reference::scatter(wide, Values(src.size()), origins, shares.src, Reduce::sum, false);

    const Gradients gradients{random.tensor(dtype, picks.table, Values(own.size(), 7)),
                              random.tensor(dtype, src_shape, Values(src.size(), 7))};
    operands.scatter_backward(gradients, random.tensor(dtype, picks.table, own), src,
                              random.tensor(dtype, picks.table, grad), options);
    EXPECT_TRUE(holds(*gradients.input, reference::narrowed(dtype, shares.table)))
        << name_of(reduce);
    EXPECT_TRUE(holds(*gradients.src, reference::narrowed(dtype, for_src))) << name_of(reduce);
  }
}

TEST_P(Property, WinnersAreTheFirstExtremes) {
  if (GetParam() == Family::masked) GTEST_SKIP() << "masked_scatter only assigns";
  for (int seed = 3000; seed < 3050 && !HasFailure(); ++seed) {
    SCOPED_TRACE(text("seed ", seed));
    RandomCase random(seed);
    const auto dtype = static_cast<DType>(random.below(static_cast<int>(DType::complex64)));
    const auto bounds = random.pick(every<Bounds>());
    const Reduce reduce = random.one_in(2) ? Reduce::amin : Reduce::amax;
    const bool include_self = random.one_in(2);
    const Operands operands = draw(random, bounds);
    const Picks& picks = operands.picks();
    const Values own = random.values(dtype, element_count(picks.table), reduce);
    const Values values = random.values(dtype, std::ssize(picks.places), reduce);
    Values expected;
    for (const int64_t place :
         reference::winners(own, picks.places, values, reduce, include_self)) {
      expected.emplace_back(place < 0 ? -1 : picks.number_of(place));
    }
    const Tensor table = random.tensor(dtype, picks.table, own);
    const Tensor winners = random.tensor(DType::int64, picks.table, Values(own.size(), 7));
    operands.scatter(table, random.tensor(dtype, picks.shape, values),
                     {reduce, include_self, bounds, Order::fixed,
                      random.pick<Strategy>({Strategy::automatic, Strategy::team}), winners});
    EXPECT_TRUE(holds(winners, expected));
    EXPECT_TRUE(
        holds(table, reference::scatter(dtype, own, picks.places, values, reduce, include_self)));
  }
}

// <gather(x), y> = <x, gather_backward(y)>. Small whole numbers make both sides exact.
TEST_P(Property, AGatherAndItsGradientAreAdjoint) {
  for (int seed = 4000; seed < 4020; ++seed) {
    RandomCase random(seed);
    const auto bounds = random.pick(every<Bounds>());
    const Operands operands = draw(random, bounds);
    const auto whole_numbers = [&](const Shape& shape) {
      return random.tensor(DType::float64, shape,
                           random.values(DType::int8, element_count(shape), Reduce::sum));
    };
    const Tensor x = whole_numbers(operands.picks().table);
    const Tensor y = whole_numbers(operands.picks().shape);
    const Tensor gathered = whole_numbers(y.shape());
    const Tensor spread = whole_numbers(x.shape());
    operands.gather(gathered, x, {.bounds = bounds});
    operands.gather_backward(spread, y, {.bounds = bounds});
    EXPECT_EQ(dot(gathered, y), dot(x, spread)) << "seed " << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(Families, Property,
                         testing::Values(Family::elements, Family::slices, Family::advanced,
                                         Family::flat, Family::tuples, Family::masked));

}  // namespace
}  // namespace strew::test
