// The fused operators against the naive reference, which materialises the gathered rows.

#include <set>

#include "ops/selection/fused_indices.hpp"
#include "tests/support/families.hpp"

namespace strew::test {
namespace {

using reference::Places;

/// The operands of one random call, and for each element of its gathered rows where it goes.
struct FusedCase {
  Fused op;
  DType dtype;
  DType wide = reference::wide(dtype);
  FusedOptions options{};
  bool is_planned = false;
  Shape shape{};  // of the destination
  Values own{};
  Tensor table{};
  std::optional<Index> destinations{};
  std::optional<Index> sources{};
  int64_t width = 1;
  Places read{};
  Places written{};
  Values taken{};
  Values weights{};
  Values members{};

  FusedCase(RandomCase& random, Fused any_op, DType any_dtype, Reduce reduce)
      : op(any_op), dtype(any_dtype) {
    options = {.reduce = reduce, .include_self = random.one_in(2)};
    if (op != Fused::segment_reduce) options.bounds = random.pick(every<Bounds>());
    is_planned = random.one_in(2);
    const auto row = random.pick<Shape>({{}, {}, {3}, {4}, {17}, {2, 5}, {130}, {300}, {0}});
    width = element_count(row);
    const int64_t count =
        min(random.pick<int64_t>({0, 1, 8, 256, 700, 20'000}), 40'000 / max(width, 1) / 2 * 2);
    const auto extent = random.pick<int64_t>({1, 2, 9, 200});
    const int64_t table_rows =
        op == Fused::segment_reduce ? count : random.pick<int64_t>({1, 3, 150});
    shape = {extent};
    Shape table_shape{table_rows};
    for (const int64_t n : row) {
      shape.push_back(n);
      table_shape.push_back(n);
    }
    const Values values = random.values(dtype, element_count(table_shape), reduce);
    table = random.tensor(dtype, table_shape, values);
    own = op == Fused::gather_scatter ? random.values(dtype, element_count(shape), reduce)
                                      : Values(element_count(shape));

    const Shape links = count % 2 == 0 && random.one_in(3) ? Shape{2, count / 2} : Shape{count};
    Places from(count);
    std::iota(from.begin(), from.end(), 0);
    if (op != Fused::segment_reduce) from = draw_index(random, links, table_rows, sources);
    const Places to = op == Fused::gather_scatter ? draw_index(random, links, extent, destinations)
                                                  : draw_offsets(random, count);
    if (op != Fused::segment_reduce && random.one_in(2)) {
      weights = random.values(dtype, count, reduce);
      options.weights = random.tensor(dtype, links, weights);
    }
    for (int64_t i = 0; i < count * width; ++i) {
      const bool is_skipped = from[i / width] < 0 || to[i / width] < 0;
      read.push_back(is_skipped ? -1 : from[i / width] * width + i % width);
      written.push_back(is_skipped ? -1 : to[i / width] * width + i % width);
    }
    taken = reference::gather(values, read, 0);
    members = weighted(taken);
  }

  [[nodiscard]] bool has_own() const { return op == Fused::gather_scatter && options.include_self; }

  [[nodiscard]] Values weighted(Values rows) const {
    for (std::size_t i = 0; i < rows.size() && options.weights; ++i) {
      rows[i] = reference::reduced(wide, {weights[i / width], rows[i]}, Reduce::prod);
    }
    return rows;
  }

  Places draw_index(RandomCase& random, const Shape& links, int64_t extent,
                    std::optional<Index>& index) const {
    const Bounds bounds = options.bounds.value_or(Bounds::strict);
    const bool is_strict = bounds == Bounds::strict;
    const int64_t beyond = bounds == Bounds::error || is_strict || random.one_in(3) ? 0 : 2;
    const int64_t below_zero = is_strict || random.one_in(2) ? 0 : min(extent, 2);
    Values values;
    Places rows;
    for (int64_t i = 0; i < element_count(links); ++i) {
      const int64_t value = random.below(below_zero + extent + beyond) - below_zero;
      values.emplace_back(value);
      rows.push_back(reference::row_of(value, extent, bounds));
    }
    index = random.tensor(random.pick<DType>({DType::int64, DType::int32, DType::int16}), links,
                          values);
    return rows;
  }

  Places draw_offsets(RandomCase& random, int64_t count) {
    Places cuts{0, count};
    while (std::ssize(cuts) <= shape[0]) cuts.push_back(random.below(count + 1));
    std::sort(cuts.begin(), cuts.end());
    const int base = random.one_in(4) ? 1 : 0;
    Values values;
    Places rows;
    for (const int64_t cut : cuts) {
      rows.resize(cut, std::ssize(values) - 1);
      values.emplace_back(cut + base);
    }
    destinations.emplace(
        random.tensor(random.pick<DType>({DType::int64, DType::uint32}), {shape[0] + 1}, values),
        base);
    return rows;
  }

  [[nodiscard]] BagPlan bags(Context& context) const {
    if (!sources) return {context, table.shape()[0], *destinations};
    return {context, *sources, table.shape()[0], *destinations, options.bounds};
  }

  [[nodiscard]] EdgePlan edges(Context& context) const {
    return {context, *destinations, shape[0], *sources, table.shape()[0], options.bounds};
  }

  void forward(Context& context, const Tensor& result) const {
    if (op == Fused::gather_scatter) {
      if (is_planned) return edges(context).reduce(context, result, table, options);
      return gather_scatter(context, result, *destinations, table, *sources, options);
    }
    if (is_planned) return bags(context).reduce(context, result, table, options);
    if (!sources) return segment_reduce(context, result, table, *destinations, options);
    embedding_bag(context, result, table, *sources, *destinations, options);
  }

  void backward(Context& context, const Gradients& gradients, const Tensor& input,
                const Tensor& grad) const {
    if (op == Fused::gather_scatter) {
      if (is_planned)
        return edges(context).reduce_backward(context, gradients, input, table, grad, options);
      return gather_scatter_backward(context, gradients, input, *destinations, table, *sources,
                                     grad, options);
    }
    if (is_planned) return bags(context).reduce_backward(context, gradients, table, grad, options);
    if (!sources)
      return segment_reduce_backward(context, gradients, table, *destinations, grad, options);
    embedding_bag_backward(context, gradients, table, *sources, *destinations, grad, options);
  }
};

class Fusion : public StrategyTest, public testing::WithParamInterface<Fused> {};

TEST_P(Fusion, ResultsAndWinnersMatchTheReference) {
  int seed = 0;
  for (const DType dtype : every<DType>()) {
    for (const Reduce reduce : every<Reduce>()) {
      const int rounds = is_real_float(dtype) && reduce == Reduce::sum ? 12 : 3;
      for (int round = 0; round < rounds && is_defined(dtype, reduce) && !HasFailure(); ++round) {
        SCOPED_TRACE(text(name_of(dtype), ' ', name_of(reduce), ", seed ", ++seed));
        RandomCase random(seed);
        FusedCase c(random, GetParam(), dtype, reduce);
        const Values expected = reference::narrowed(
            dtype, reference::scatter(c.wide, c.own, c.written, c.members, reduce, c.has_own()));
        const Tensor winners = random.tensor(DType::int64, c.shape, Values(c.own.size(), 7));
        if (reduce >= Reduce::amin) c.options.winners = winners;
        for_each_strategy([&](Strategy strategy) {
          const Tensor result = random.tensor(
              dtype, c.shape, c.op == Fused::gather_scatter ? c.own : Values(c.own.size(), 1));
          c.options.strategy = strategy;
          c.forward(context_, result);
          EXPECT_TRUE(holds(result, expected));
        });
        if (reduce < Reduce::amin) continue;
        Values positions;
        for (const int64_t place :
             reference::winners(c.own, c.written, c.members, reduce, c.has_own())) {
          positions.emplace_back(place < 0 ? -1 : place / c.width);
        }
        EXPECT_TRUE(holds(winners, positions));
      }
    }
  }
  expect_runs_up_to(Strategy::team);
}

TEST_P(Fusion, GradientsMatchTheReference) {
  for (int seed = 1000; seed < 1300 && !HasFailure(); ++seed) {
    RandomCase random(seed);
    const auto dtype = random.pick(real_types);
    const auto reduce = random.pick(every<Reduce>());
    SCOPED_TRACE(text(name_of(dtype), ' ', name_of(reduce), ", seed ", seed));
    FusedCase c(random, GetParam(), dtype, reduce);
    c.options.strategy = random.pick<Strategy>({Strategy::automatic, Strategy::team});
    const Values grad = random.values(dtype, std::ssize(c.own), Reduce::sum);
    const auto shares =
        reference::gradients(c.wide, c.own, c.written, c.members, grad, reduce, c.has_own());

    Gradients gradients;
    std::vector<std::pair<Tensor, Values>> expected;
    const auto ask_for = [&](std::optional<Tensor>& gradient, const Shape& shape,
                             const Values& values) {
      if (random.one_in(5)) return;
      gradient = random.tensor(dtype, shape, Values(values.size(), 7));
      expected.emplace_back(*gradient, reference::narrowed(dtype, values));
    };
    if (c.op == Fused::gather_scatter) ask_for(gradients.input, c.shape, shares.table);
    ask_for(c.op == Fused::embedding_bag ? gradients.input : gradients.src, c.table.shape(),
            reference::scatter(c.wide, Values(c.table.size()), c.read, c.weighted(shares.src),
                               Reduce::sum, c.op != Fused::segment_reduce));
    if (c.options.weights) {
      Values terms;
      Places links;
      for (int64_t i = 0; i < std::ssize(c.read); ++i) {
        terms.push_back(reference::reduced(c.wide, {shares.src[i], c.taken[i]}, Reduce::prod));
        links.push_back(c.read[i] < 0 ? -1 : i / c.width);
      }
      ask_for(
          gradients.weights, c.options.weights->shape(),
          reference::scatter(c.wide, Values(c.weights.size()), links, terms, Reduce::sum, false));
    }
    c.backward(context_, gradients, random.tensor(dtype, c.shape, c.own),
               random.tensor(dtype, c.shape, grad));
    for (const auto& [gradient, values] : expected)
      EXPECT_TRUE(holds(gradient, values)) << gradient.shape();
  }
}

TEST(SparseBags, HaveTheNamedRowsOfTheDenseGradient) {
  Context context;
  for (int seed = 2000; seed < 2200 && !HasFailure(); ++seed) {
    RandomCase random(seed);
    const auto dtype = random.pick(real_types);
    const auto reduce = random.pick(every<Reduce>());
    SCOPED_TRACE(text(name_of(dtype), ' ', name_of(reduce), ", seed ", seed));
    const FusedCase c(random, Fused::embedding_bag, dtype, reduce);
    if (c.width == 0) continue;
    const Tensor grad =
        random.tensor(dtype, c.shape, random.values(dtype, std::ssize(c.own), Reduce::sum));
    const Tensor dense = filled(dtype, c.table.shape(), 7);
    c.backward(context, {.input = dense}, {}, grad);
    const Values every_row = values_of(dense);
    Values named;
    Values expected;
    for (const int64_t place : std::set<int64_t>(c.read.begin(), c.read.end())) {
      if (place < 0) continue;
      if (place % c.width == 0) named.emplace_back(place / c.width);
      expected.push_back(every_row[place]);
    }
    const int64_t count = std::ssize(named);
    named.resize(c.table.shape()[0], 7);
    expected.resize(c.table.size(), 7);

    const Tensor rows = random.tensor(DType::int32, {std::ssize(named)}, Values(named.size(), 7));
    const Tensor sums = random.tensor(dtype, c.table.shape(), Values(expected.size(), 7));
    if (seed % 2 == 0) {
      EXPECT_EQ(embedding_bag_sparse_backward(context, rows, sums, c.table, *c.sources,
                                              *c.destinations, grad, c.options),
                count);
    } else {
      const BagPlan plan(context, *c.sources, c.table.shape()[0], *c.destinations,
                         c.options.bounds);
      EXPECT_EQ(plan.reduce_sparse_backward(context, rows, sums, c.table, grad, c.options), count);
    }
    EXPECT_TRUE(holds(rows, named));
    EXPECT_TRUE(holds(sums, expected));
  }
}

TEST(SparseBags, NeedRoomOnlyForTheNamedRows) {
  Context context;
  const int64_t huge = int64_t{1} << 40;
  const ConstTensor table = restrided(ConstTensor(floats({1})), {huge}, {0});
  const auto backward = [&](const Tensor& rows, const Tensor& sums, Reduce reduce) {
    return embedding_bag_sparse_backward(context, rows, sums, table, longs({huge - 1, 5, 5}),
                                         longs({0, 2, 3}), floats({4, 1}), {.reduce = reduce});
  };
  for (const Reduce reduce : {Reduce::mean, Reduce::amax}) {  // two tied maxima also get half each
    const Tensor rows = longs({0, 0});
    const Tensor sums = floats({0, 0});
    EXPECT_EQ(backward(rows, sums, reduce), 2);
    EXPECT_TRUE(holds(rows, {5, huge - 1}));
    EXPECT_TRUE(holds(sums, {3, 2}));
  }
  EXPECT_EQ(message_of([&] {
              backward(longs({0, 0}), floats({0}), Reduce::sum);
            }),
            "embedding_bag_sparse_backward: index names 2 distinct rows, but rows has room for 2 "
            "and sums for 1");
}

TEST(Totals, FollowTheFixedOrder) {
  Context context;
  int seed = 0;
  for (const DType dtype : real_types) {
    for (const Shape& shape : std::vector<Shape>{{}, {0}, {256}, {257}, {3, 5, 70}, {70'000}}) {
      SCOPED_TRACE(text(name_of(dtype), ' ', shape));
      RandomCase random(++seed);
      const Values x = random.values(dtype, element_count(shape), Reduce::sum);
      const Values y = random.values(dtype, element_count(shape), Reduce::sum);
      const DType wide = reference::wide(dtype);
      Values products;
      for (std::size_t i = 0; i < x.size(); ++i)
        products.push_back(reference::reduced(wide, {y[i], x[i]}, Reduce::prod));
      const auto folded = [&](const Values& terms) {
        return reference::narrowed(dtype, reference::scatter(wide, {0}, Places(terms.size(), 0),
                                                             terms, Reduce::sum, false));
      };
      const Tensor src = random.tensor(dtype, shape, x);
      EXPECT_TRUE(holds(make(dtype, {total(context, src)}), folded(x)));
      EXPECT_TRUE(holds(make(dtype, {strew::dot(context, src, random.tensor(dtype, shape, y))}),
                        folded(products)));
    }
  }
  EXPECT_EQ(message_of([&] { total(context, longs({1})); }),
            "total: src is int64, but must have a real floating type");
  EXPECT_TRUE(mentions(message_of([&] {
                         strew::dot(context, floats({1}), floats({1, 2}));
                       }),
                       "dot: weights has shape [2]"));
}

INSTANTIATE_TEST_SUITE_P(Operators, Fusion,
                         testing::Values(Fused::segment_reduce, Fused::embedding_bag,
                                         Fused::gather_scatter));

}  // namespace
}  // namespace strew::test
