// What is particular to a Selector. The tests of the named operators and plans cover its results.

#include "tests/support/arrays.hpp"

namespace strew::test {
namespace {

static_assert(!std::is_constructible_v<Selector, strew::Family, Tensor>,
              "it would refer to a temporary Index");
static_assert(!std::is_constructible_v<Selector, strew::Family, Indices>);

/// Index operands that pick one element of a vector: element `to`, unless they are a mask or
/// offsets.
Indices operands_of(strew::Family family, int to) {
  switch (family) {
    case strew::Family::gather_nd: return {make(DType::int64, {1, 1}, {to})};
    case strew::Family::masked_select: return {make(DType::boolean, {1, 0})};
    case strew::Family::segment_reduce: return {longs({0, 1, 1})};
    case strew::Family::embedding_bag: return {longs({to}), longs({0, 1, 1})};
    case strew::Family::gather_scatter: return {longs({to}), longs({0})};
    default: return {longs({to})};
  }
}

TEST(Selectors, HaveTheNamesAndDefaultsThatTheirTraitsState) {
  Context context;
  for (std::size_t number = 0; number < family_traits.size(); ++number) {
    const auto family = static_cast<strew::Family>(number);
    const FamilyTraits& traits = traits_of(family);
    const std::string name(traits.reduce.forward);
    SCOPED_TRACE(name);
    const Tensor table = floats({10, 20});
    const auto reduce = [&](int to, const Tensor& src) {
      const Indices operands = operands_of(family, to);
      Selector(family, operands).reduce(context, table, src);
    };
    EXPECT_TRUE(message_of([&] { reduce(0, longs({1})); }).starts_with(name + ": "));
    reduce(0, floats({1}));
    const bool updates = !is_fused(family) || family == strew::Family::gather_scatter;
    EXPECT_EQ(numbers_of(table)[0], updates && traits.default_reduce == Reduce::sum ? 11 : 1);
    if (traits.default_bounds == Bounds::strict) {
      EXPECT_THROW(reduce(-1, floats({1})), IndexError);
    } else {
      EXPECT_NO_THROW(reduce(-1, floats({1})));
    }
  }
}

TEST(Selectors, OwnTheirOperandsOncePlanned) {
  Context context;
  const Tensor table = make(DType::float32, {3, 2}, {1, 2, 3, 4, 5, 6});
  const auto planned = [&](strew::Family family, const Indices& operands, const Shape& extents) {
    const Selector once(family, operands);
    Selector plan = once.planned(context, extents);
    EXPECT_EQ(plan.result_shape(context, table), once.result_shape(context, table));
    return plan;
  };
  const Tensor row = filled(DType::float32, {1, 2}, 0);
  planned(strew::Family::index_select, {longs({2})}, {3}).gather(context, row, table);
  EXPECT_TRUE(holds(row, {5, 6}));
  planned(strew::Family::take, {make(DType::int64, {1, 2}, {3, 0})}, {3, 2})
      .gather(context, row, table);
  EXPECT_TRUE(holds(row, {4, 1}));

  const Selector bags = planned(strew::Family::embedding_bag, {longs({2, 0}), longs({0, 2})}, {3});
  const Tensor weights = floats({10, 1});
  bags.reduce(context, row, table, {}, weights);
  EXPECT_TRUE(holds(row, {51, 62}));
  const Tensor table_grad = filled(DType::float32, {3, 2}, 7);
  bags.reduce_backward(context, {.src = table_grad}, {}, table, filled(DType::float32, {1, 2}, 1),
                       {}, weights);
  EXPECT_TRUE(holds(table_grad, {1, 1, 0, 0, 10, 10}));
}

TEST(Selectors, ScatterTuplesWithBatchDimensions) {
  Context context;
  const Index tuples = make(DType::int64, {2, 1}, {2, 0});
  const Tensor table = filled(DType::float32, {2, 3}, 0);
  Selector(strew::Family::gather_nd, tuples, 1).reduce(context, table, floats({5, 6}));
  EXPECT_TRUE(holds(table, {0, 0, 5, 6, 0, 0}));
}

TEST(Selectors, RefuseWhatTheirFamilyLacks) {
  Context context;
  const Tensor one = floats({1});
  const Index index = longs({0});
  const Indices two{index, index};
  const Indices colon{all};
  const Selector flat(strew::Family::take, index);
  const Selector edges(strew::Family::gather_scatter, two);
  const std::pair<const char*, std::function<void()>> cases[] = {
      {"take: it takes one index operand, but got 2", [&] { Selector(strew::Family::take, two); }},
      {"embedding_bag: it takes two", [&] { Selector(strew::Family::embedding_bag, index); }},
      {"index: it takes Indices", [&] { Selector(strew::Family::index, index); }},
      {"an index operand is missing", [&] { Selector(strew::Family::take, colon); }},
      {"a fused operator has no gather", [&] { edges.gather(context, one, one); }},
      {"put: it takes no weights", [&] { flat.reduce(context, one, one, {}, one); }},
      {"only index_select has a sparse gradient",
       [&] { flat.gather_sparse_backward(context, longs({0}), one, 1, one); }},
      {"not planned", [&] { (void)flat.planned_shape(); }},
      {"planned already", [&] { (void)flat.planned(context, {1}).planned(context, {1}); }},
      {"negative extent", [&] { (void)flat.planned(context, {-1}); }},
      {"but it takes 2", [&] { (void)edges.planned(context, {1}); }}};
  for (const auto& [message, call] : cases) EXPECT_TRUE(mentions(message_of(call), message));
}

}  // namespace
}  // namespace strew::test
