// Calls that are large enough to take the paths for a transposed operand, for a mask, and for
// slices in bands. Each must agree with the plain form of the same call.

#include <numeric>

#include "tests/support/gpus.hpp"

namespace strew::test {
namespace {

/// Small caches, so that small operands count as large.
Context small_context() { return context_for({.threads = 3, .private_cache_bytes = 8 << 10}); }

template <class T>
std::vector<T> drawn(RandomCase& random, int64_t count) {
  std::vector<T> values(count);
  for (T& value : values)
    value = static_cast<T>(random.below(200) - 100) / static_cast<T>(std::is_integral_v<T> ? 1 : 7);
  return values;
}

/// The matrix with these row-major values, in LayoutLeft.
template <class T>
Tensor layout_left(Context& context, const std::vector<T>& values, int64_t rows) {
  const int64_t columns = std::ssize(values) / rows;
  std::vector<T> stored(values.size());
  for (int64_t i = 0; i < std::ssize(values); ++i)
    stored[i % columns * rows + i / columns] = values[i];
  return restrided(upload(context, stored, {rows * columns}), {rows, columns}, {1, rows});
}

template <class T>
void check_transposed_gather(RandomCase& random) {
  Context context = small_context();
  const int64_t rows = 70 + random.below(700);
  const auto width = random.pick<int64_t>({2, 3, 4, 17, 40, 70});
  const int64_t count = 5000;
  const std::vector<T> values = drawn<T>(random, rows * width);
  const std::vector<int> picks = hot_indices(random, count, rows);
  const Tensor result = upload(context, std::vector<T>(count * width), {count, width});
  index_select(context, result, layout_left(context, values, rows), 0,
               upload(context, picks, {count}));
  std::vector<T> expected;
  for (const int64_t row : picks)
    expected.insert(expected.end(), values.begin() + row * width,
                    values.begin() + (row + 1) * width);
  EXPECT_TRUE(download<T>(context, result) == expected) << rows << " x " << width;
  EXPECT_NE(Runtime::of(context).decision.strategy, "strided");
}

TEST(Layouts, RowsOfALayoutLeftTableAreGatheredFromAPackedCopy) {
  RandomCase random(1);
  for (int round = 0; round < 8; ++round) {
    check_transposed_gather<std::int8_t>(random);
    check_transposed_gather<std::int16_t>(random);
    check_transposed_gather<float>(random);
    check_transposed_gather<double>(random);
  }
}

TEST(Layouts, ATotalDoesNotDependOnTheLayout) {
  RandomCase random(2);
  Context context = small_context();
  for (const auto& [rows, width] : {std::pair<int64_t, int64_t>{30'001, 3},
                                    {2'000, 40},
                                    {301, 257},
                                    {7, 9'000},
                                    {70, 1'100},
                                    {1'030, 512},
                                    {33, 9'004},
                                    {2'100, 136}}) {
    const std::vector<float> a = drawn<float>(random, rows * width);
    const std::vector<float> b = drawn<float>(random, rows * width);
    const Tensor right = upload(context, a, {rows, width});
    const Tensor weights = upload(context, b, {rows, width});
    const Tensor left = layout_left(context, a, rows);
    for (const Order order : {Order::fixed, Order::exact}) {
      EXPECT_EQ(total(context, left, {order}), total(context, right, {order})) << width;
      const double expected = strew::dot(context, right, weights, {order});
      EXPECT_EQ(strew::dot(context, left, weights, {order}), expected) << width;
      EXPECT_EQ(strew::dot(context, left, layout_left(context, b, rows), {order}), expected)
          << width;
    }
    EXPECT_NEAR(strew::dot(context, left, weights, {Order::any}),
                strew::dot(context, right, weights, {Order::exact}), 1);
  }
}

TEST(Layouts, ATotalOfAColumnMajorSubviewFollowsItsRowMajorOrder) {
  RandomCase random(4);
  Context context = small_context();
  for (int round = 0; round < 20; ++round) {
    const Shape shape{1 + random.below(80), 1 + random.below(40), 1 + random.below(40)};
    const Shape strides{1, shape[0] + 3, (shape[0] + 3) * (shape[1] + 1)};
    const std::vector<double> stored = drawn<double>(random, strides[2] * shape[2]);
    const Tensor view = restrided(upload(context, stored, {std::ssize(stored)}), shape, strides);
    std::vector<double> listed;
    for (int64_t i = 0; i < view.size(); ++i) listed.push_back(stored[offset_at(view, i)]);
    EXPECT_EQ(total(context, view), total(context, upload(context, listed, {view.size()})))
        << text(shape);
  }
}

TEST(Layouts, ATotalOfSomeColumnsLeavesTheOthersOut) {
  RandomCase random(5);
  Context context = small_context();
  for (const int64_t width : {3, 13, 127, 128, 700}) {
    const int64_t rows = 30'000 / width;
    const std::vector<float> stored = drawn<float>(random, rows * (width + 2));
    const Tensor view =
        restrided(upload(context, stored, {std::ssize(stored)}), {rows, width}, {width + 2, 1});
    std::vector<float> listed;
    for (int64_t i = 0; i < view.size(); ++i) listed.push_back(stored[offset_at(view, i)]);
    EXPECT_EQ(total(context, view), total(context, upload(context, listed, {view.size()})))
        << width;
  }
}

TEST(Layouts, NonzeroFindsEveryElementOfSparseAndDenseLines) {
  RandomCase random(3);
  Context context = small_context();
  for (const int64_t length : {1, 63, 64, 65, 200, 70'000}) {
    for (const int64_t rarity : {1, 2, 300}) {
      const int64_t lines = 140'000 / length;
      std::vector<std::uint8_t> stored(lines * (length + 1), 1);
      std::vector<int64_t> expected;
      for (int64_t i = 0; i < lines * length; ++i) {
        const bool is_set = random.one_in(rarity);
        stored[i + i / length] = is_set ? 128 : 0;
        if (is_set) expected.insert(expected.end(), {i / length, i % length});
      }
      const Tensor input = restrided(upload(context, stored, {std::ssize(stored)}), {lines, length},
                                     {length + 1, 1});
      const Tensor result =
          upload(context, std::vector<int64_t>(expected.size()), {std::ssize(expected) / 2, 2});
      nonzero(context, result, input);
      EXPECT_TRUE(download<int64_t>(context, result) == expected) << length << ", " << rarity;
    }
  }
}

TEST(Layouts, WrapTakesIndicesOnBothSidesAndFarAway) {
  Context context;
  constexpr int extent = 7;
  std::vector<int> table(extent);
  std::iota(table.begin(), table.end(), 0);
  std::vector<int> indices{INT32_MIN, INT32_MAX};
  for (int i = -3 * extent; i <= 3 * extent; ++i) indices.push_back(i);
  const Shape shape{std::ssize(indices)};
  for (const int base : {0, 1}) {
    std::vector<int> expected;
    expected.reserve(indices.size());
    for (const int64_t index : indices)
      expected.push_back(static_cast<int>(((index - base) % extent + extent) % extent));
    for (const Tensor& index :
         {upload(context, indices, shape),
          upload(context, std::vector<int64_t>(indices.begin(), indices.end()), shape)}) {
      const Tensor result = upload(context, indices, shape);
      take(context, result, upload(context, table, {extent}), {index, base},
           {.bounds = Bounds::wrap});
      EXPECT_EQ(download<int>(context, result), expected);
    }
  }
}

TEST(Layouts, BandsOfSlicesWithLongListsHaveTheBitsOfASort) {
  for (int seed = 0; seed < 24; ++seed) {
    RandomCase random(seed);
    Context context = context_for({.threads = 2});
    const auto count = random.pick<int64_t>({5, 1500});
    const int64_t slices = 20 + random.below(300);
    const int64_t extent = 1 + random.below(4);
    std::vector<int> rows(count * slices);
    for (int& row : rows) row = random.one_in(4) ? -1 : static_cast<int>(random.below(extent));
    const Tensor index = upload(context, rows, {count, slices});
    const Tensor src = upload(context, drawn<float>(random, count * slices), {count, slices});
    const std::vector<float> own = drawn<float>(random, extent * slices);
    ScatterOptions options{.reduce = random.pick<Reduce>({Reduce::sum, Reduce::mean, Reduce::amax}),
                           .include_self = random.one_in(2),
                           .bounds = Bounds::skip};
    const auto result_of = [&](Strategy strategy) {
      const Tensor table = upload(context, own, {extent, slices});
      options.strategy = strategy;
      scatter(context, table, 0, index, src, options);
      return download<float>(context, table);
    };
    EXPECT_TRUE(result_of(Strategy::streamed) == result_of(Strategy::strided)) << seed;
  }
}

}  // namespace
}  // namespace strew::test
