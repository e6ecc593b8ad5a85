// Paths that only large problems take.

#include <numeric>

#include "ops/policy/tasks.hpp"
#include "tests/support/gpus.hpp"

namespace strew::test {
namespace {

TEST(Large, RowsThatBypassTheCacheMayEndAnywhereInALine) {
  RandomCase random(5);
  Context context = context_for({.threads = 3});
  Runtime::of(context).device.shared_cache_bytes = 1;
  constexpr int64_t count = 1500;
  constexpr int64_t extent = 9;
  for (const int64_t width : {1, 3, 31, 65, 92, 280, 1023, 1024, 1025}) {
    std::vector<std::uint8_t> table(extent * width);
    for (std::uint8_t& byte : table) byte = static_cast<std::uint8_t>(random.below(256));
    std::vector<int64_t> rows(count);
    for (int64_t& row : rows) row = random.below(extent);
    const int64_t start = random.below(64);
    std::vector<std::uint8_t> expected(count * width + 128, 7);
    const Tensor all = upload(context, expected, {std::ssize(expected)});
    for (int64_t i = 0; i < count; ++i)
      std::copy_n(&table[rows[i] * width], width, &expected[start + i * width]);
    index_select(context, restrided(all, {count, width}, {width, 1}, start),
                 upload(context, table, {extent, width}), 0, upload(context, rows, {count}));
    EXPECT_TRUE(download<std::uint8_t>(context, all) == expected) << width;
  }
}

TEST(Large, ColumnsThatBypassTheCacheMayStartAnywhereInALine) {
  RandomCase random(6);
  Context context = context_for({.threads = 3});
  Runtime::of(context).device.shared_cache_bytes = 1;
  constexpr int64_t extent = 9;
  constexpr int64_t columns = 5;
  const auto check = [&]<class T>(T /*tag*/, int64_t count, bool skips) {
    std::vector<T> table(columns * extent);
    std::iota(table.begin(), table.end(), T{1});
    std::vector<std::int32_t> index(count);
    for (std::int32_t& row : index)
      row = skips && random.one_in(400) ? -1 : static_cast<std::int32_t>(random.below(extent));
    std::vector<T> expected(columns * count + 2, T{99});
    const Tensor all = upload(context, expected, {std::ssize(expected)});
    for (int64_t i = 0; i < columns * count; ++i)
      expected[1 + i] = index[i % count] < 0 ? T{0} : table[i / count * extent + index[i % count]];
    index_select(context, restrided(all, {columns, count}, {count, 1}, 1),
                 upload(context, table, {columns, extent}), 1, upload(context, index, {count}),
                 {.bounds = Bounds::skip});
    EXPECT_TRUE(download<T>(context, all) == expected) << sizeof(T) << " bytes, " << count;
  };
  for (const int64_t count : {3, 257, 271, 515, 40'003}) {
    for (const bool skips : {false, true}) {
      check(std::int16_t{}, count, skips);
      check(float{}, count, skips);
      check(double{}, count, skips);
    }
  }
}

TEST(Large, ResultsThatBypassTheCache) {
  Context context;
  RandomCase random(1);
  for (const int64_t width : {1, 3, 4, 16, 17, 32, 300}) {
    const int64_t rows = 1'000'000 / width;
    const int64_t count = DeviceProfile{}.shared_cache_bytes / 4 / width + 1001;
    std::vector<std::int32_t> table(rows * width);
    std::iota(table.begin(), table.end(), 0);
    std::vector<std::int32_t> index(count);
    std::vector<std::int32_t> expected;
    for (std::int32_t& row : index) {
      row = random.one_in(5000) ? -1 : static_cast<std::int32_t>(random.below(rows));
      for (int64_t c = 0; c < width; ++c) expected.push_back(row < 0 ? 0 : table[row * width + c]);
    }
    for (const int64_t misalignment : {0, 1}) {
      const Tensor room = allocate("test", DType::int32, {count * width + 1}, kernel_memory);
      const Tensor result = restrided(room, {count, width}, {width, 1}, misalignment);
      index_select(context, result, upload(context, table, {rows, width}), 0,
                   upload(context, index, {count}), {.bounds = Bounds::skip});
      EXPECT_TRUE(download<std::int32_t>(context, result) == expected) << "width " << width;
    }
  }
}

TEST(Large, EveryStrategyGivesTheSameBitsOnMillionsOfSkewedIndices) {
  Context context;
  RandomCase random(2);
  constexpr int64_t count = 4'300'000;
  for (const int64_t extent : {700, 1'000'003}) {
    std::vector<int64_t> index(count);
    std::vector<float> src(count);
    for (int64_t i = 0; i < count; ++i) {
      index[i] = random.one_in(2) ? 5 + 600 * random.below(2) : random.below(extent);
      src[i] = static_cast<float>(random.below(1 << 20)) / 1000;
    }
    const Tensor indices = upload(context, index, {count});
    const Tensor source = upload(context, src, {count});
    std::vector<std::vector<float>> results;
    for (const Strategy strategy : {Strategy::scalar, Strategy::team, Strategy::streamed,
                                    Strategy::binned, Strategy::chunked}) {
      const Tensor table = upload(context, std::vector<float>(extent, 0.1F), {extent});
      index_reduce(context, table, 0, indices, source, {.strategy = strategy});
      results.push_back(download<float>(context, table));
      EXPECT_TRUE(results.back() == results.front()) << name_of(strategy);
    }
    Values hot;
    for (int64_t i = 0; i < count; ++i) {
      if (index[i] == 5) hot.emplace_back(src[i]);
    }
    const Values expected = reference::scatter(
        DType::float32, {0.1F}, reference::Places(hot.size(), 0), hot, Reduce::sum, true);
    EXPECT_EQ(results.front()[5], expected.front().real());
  }
}

// Lists begin and end anywhere in a chunk, and in some chunks no run ends.
TEST(Large, ThreadsThatShareAListGiveTheSerialBits) {
  for (int seed = 0; seed < 24 && !HasFailure(); ++seed) {
    SCOPED_TRACE(text("seed ", seed));
    RandomCase random(seed);
    Context context = context_for({.threads = random.pick<int64_t>({2, 3, 7, 16})});
    const int64_t count = 30'000 + random.below(60'000);
    const auto extent = random.pick<int64_t>({1, 3, 40, 300, 5000});
    std::vector<int> rows(count);
    for (int& row : rows) row = static_cast<int>(random.below(1 + random.below(extent + 1))) - 1;
    const Tensor index = upload(context, rows, {count});
    const int64_t slices = 1 + seed % 2;
    const Tensor src = upload(context, noise(random, slices * count), {slices, count});
    const std::vector<float> own = noise(random, slices * extent);
    ScatterOptions options{
        random.pick<Reduce>({Reduce::sum, Reduce::sum, Reduce::mean, Reduce::amax}), true,
        Bounds::skip};
    options.include_self = options.reduce == Reduce::amax || !random.one_in(3);
    const auto results_of = [&](Strategy strategy) {
      const Tensor table = upload(context, own, {slices, extent});
      const Tensor gradient = upload(context, own, {slices, extent});
      options.strategy = strategy;
      index_reduce(context, table, 1, index, src, options);
      index_select_backward(context, gradient, 1, index, src,
                            {.bounds = Bounds::skip, .strategy = strategy});
      return std::pair(download<float>(context, table), download<float>(context, gradient));
    };
    const auto sorted = results_of(Strategy::scalar);
    EXPECT_TRUE(results_of(Strategy::chunked) == sorted);
    EXPECT_TRUE(results_of(Strategy::streamed) == sorted);
  }
}

// The band moves back and forth, so a thread skips some blocks and shares others.
TEST(Large, BandedIndicesGiveTheBitsOfASort) {
  for (int seed = 0; seed < 12 && !HasFailure(); ++seed) {
    SCOPED_TRACE(text("seed ", seed));
    RandomCase random(seed);
    Context context = context_for({.threads = random.pick<int64_t>({2, 3, 7})});
    const int64_t count = 40'000 + random.below(20'000);
    constexpr int64_t extent = 9000;
    const auto width = random.pick<int64_t>({1, 3, 6});
    const auto band = random.pick<int64_t>({1, 40, 2000});
    std::vector<int> rows(count);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t row = std::abs(i / 2 % (2 * extent) - extent) + random.below(band);
      rows[i] = random.one_in(3000) ? -1 : static_cast<int>(row);
    }
    const Tensor index = upload(context, rows, {count});
    const Tensor src = upload(context, noise(random, count * width), {count, width});
    const auto result_of = [&](Strategy strategy) {
      const Tensor table = filled(context, DType::float32, {extent, width}, 1);
      index_reduce(context, table, 0, index, src, {.bounds = Bounds::skip, .strategy = strategy});
      return download<float>(context, table);
    };
    EXPECT_TRUE(result_of(Strategy::direct) == result_of(Strategy::strided));
  }
}

TEST(Large, BandsOfColumnsGiveTheBitsOfASort) {
  for (int seed = 0; seed < 24 && !HasFailure(); ++seed) {
    SCOPED_TRACE(text("seed ", seed));
    RandomCase random(seed);
    Context context = context_for({.threads = random.pick<int64_t>({1, 2, 5})});
    const auto extent = random.pick<int64_t>({1, 2, 30, 4000});
    const auto columns = random.pick<int64_t>({2, 9, 70, 300});
    const Shape shape{2, 30'000 / columns + 500, columns};
    const int64_t count = shape[0] * shape[1] * columns;
    std::vector<int> rows(count);
    for (int& row : rows) row = static_cast<int>(random.below(extent + 1)) - 1;
    const Tensor src = upload(context, noise(random, count), shape);
    const std::vector<float> own = noise(random, 2 * extent * columns);
    ScatterOptions options{
        random.pick<Reduce>({Reduce::sum, Reduce::mean, Reduce::amax, Reduce::assign}),
        !random.one_in(3), Bounds::skip};
    const auto results_of = [&](Strategy strategy) {
      const Tensor index = upload(context, rows, shape);
      const Tensor table = upload(context, own, {2, extent, columns});
      const Tensor gradient = upload(context, own, {2, extent, columns});
      options.strategy = strategy;
      scatter(context, table, 1, index, src, options);
      gather_backward(context, gradient, 1, index, src,
                      {.bounds = Bounds::skip, .strategy = strategy});
      return std::pair(download<float>(context, table), download<float>(context, gradient));
    };
    EXPECT_TRUE(results_of(Strategy::streamed) == results_of(Strategy::scalar));

    rows.back() = static_cast<int>(extent);
    const Tensor table = upload(context, own, {2, extent, columns});
    EXPECT_THROW(scatter(context, table, 1, upload(context, rows, shape), src,
                         {.strategy = Strategy::streamed}),
                 IndexError);
    EXPECT_TRUE(download<float>(context, table) == own);
  }
}

TEST(Large, ABadIndexInTheLastChunkLeavesTheDestinationAlone) {
  Context context = context_for({.threads = 4});
  std::vector<int> rows(100'000);
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = static_cast<int>(i % 97);
  rows.back() = 97;
  const Tensor table = filled(context, DType::float32, {97}, 1);
  for (const Order order : every<Order>()) {
    for (const Strategy strategy : {Strategy::chunked, Strategy::streamed}) {
      if (order == Order::exact && strategy == Strategy::streamed) continue;
      EXPECT_THROW(index_reduce(context, table, 0, upload(context, rows, {100'000}),
                                filled(context, DType::float32, {}, 1),
                                {.order = order, .strategy = strategy}),
                   IndexError);
      EXPECT_TRUE(holds(table, Values(97, 1)));
    }
  }
}

TEST(Large, SortedScalarsWithListsOfManyRuns) {
  Context context;
  RandomCase random(5);
  std::vector<int> rows;
  for (int row = 0; row < 60; ++row) rows.insert(rows.end(), random.below(4000), row);
  const std::vector<float> source = noise(random, std::ssize(rows));
  const Tensor table = filled(DType::float32, {60}, 7);
  index_select_backward(context, table, 0, upload(context, rows, {std::ssize(rows)}),
                        upload(context, source, {std::ssize(rows)}),
                        {.strategy = Strategy::scalar});
  EXPECT_TRUE(download<float>(context, table) == sums_in_runs(rows, 60, 1, source, 1));
}

TEST(Large, FloatCountsDoNotStall) {
  Context context;
  constexpr int64_t count = (1 << 24) + (1 << 17) + 512;  // four levels of runs
  for (const Strategy strategy : {Strategy::scalar, Strategy::streamed, Strategy::chunked}) {
    const Tensor total = floats({0});
    index_reduce(context, total, 0, restrided(longs({0}), {count}, {0}),
                 filled(DType::float32, {}, 1), {.include_self = false, .strategy = strategy});
    EXPECT_TRUE(holds(total, {count}));
  }
}

TEST(Large, VeryWideRowsAreSharedAmongTasks) {
  Context context;
  const Shape row{1, 40'001};
  const Tensor table = filled(DType::float32, row, 1);
  Values values(row[1]);
  for (int64_t c = 0; c < row[1]; ++c) values[c] = c;
  index_reduce(context, table, 0, filled(DType::int8, {300}, 0),
               restrided(floats(values), {300, row[1]}, {0, 1}));
  for (int64_t c = 0; c < row[1]; ++c) values[c] = 1 + 300 * c;
  EXPECT_TRUE(holds(table, values));
}

TEST(Large, GradientsOfListsWithThreeLevelsOfRuns) {
  Context context;
  RandomCase random(4);
  constexpr int64_t count = 70'000;
  const Values factors = random.values(DType::float32, count, Reduce::prod);
  const Tensor zeros = filled(DType::int8, {count}, 0);
  const Tensor out = filled(DType::float32, {count}, 7);
  for (const Reduce reduce : every<Reduce>()) {
    index_reduce_backward(context, {.src = out}, floats({1}), 0, zeros, floats(factors),
                          floats({3}), {.reduce = reduce});
    EXPECT_TRUE(holds(out, reference::gradients(DType::float32, {1}, reference::Places(count, 0),
                                                factors, {3}, reduce, true)
                               .src));
  }

  // The gradient of a weight sums a row.
  const Values row = random.values(DType::float16, count, Reduce::sum);
  const Tensor weight_grad = floats({7});
  embedding_bag_backward(context, {.weights = weight_grad}, make(DType::float32, {1, count}, row),
                         longs({0}), longs({0, 1}), filled(DType::float32, {1, count}, 1),
                         {.weights = floats({2})});
  EXPECT_TRUE(holds(weight_grad, {reference::reduced(DType::float32, row, Reduce::sum)}));
}

TEST(Large, OffsetsBeyond32Bits) {
  Context context;
  // Only the pages that are touched take memory.
  constexpr int64_t extent = (int64_t{1} << 32) + 1024;
  const Tensor table = allocate("test", DType::int8, {extent}, kernel_memory);
  const Tensor index = longs({extent - 1, 1023, (int64_t{1} << 31) + 1023, extent - 1});
  index_reduce(context, table, 0, index, make(DType::int8, {1, 2, 3, 4}), {.include_self = false});
  const Tensor result = filled(DType::int8, {4}, 0);
  index_select(context, result, table, 0, index);
  EXPECT_TRUE(holds(result, {5, 2, 3, 5}));

  const Tensor matrix = restrided(table, {extent / 1024, 1024}, {1024, 1});
  const Indices corners{longs({-1, 0, 1 << 21, -1}), longs({-1})};
  index_put(context, matrix, corners, make(DType::int8, {10, 20, 30, 40}), {.reduce = Reduce::sum});
  strew::index(context, result, matrix, corners);
  EXPECT_TRUE(holds(result, {55, 22, 33, 55}));

  const Plan plan(context, index, extent);
  plan.reduce(context, table, filled(DType::int8, {}, 1), {.strategy = Strategy::scalar});
  take(context, result, matrix, index);
  EXPECT_TRUE(holds(result, {57, 23, 34, 57}));
  const Tensor bags = filled(DType::int8, {2}, 0);
  embedding_bag(context, bags, table, index, longs({0, 1, 4}));
  EXPECT_TRUE(holds(bags, {57, 114}));
}

// These touch every one of their elements, so CTest runs them at one thread count only.

TEST(Huge, MoreThan2To31ElementsAreGatheredAndSearched) {
  Context context;
  constexpr int64_t width = 1 << 20;
  constexpr int64_t rows = 2049;
  std::vector<std::int8_t> table(2 * width);
  table.back() = 5;
  std::vector<std::int32_t> index(rows);
  index.back() = 1;
  const Tensor result = allocate("test", DType::int8, {rows, width}, kernel_memory);
  index_select(context, result, upload(context, table, {2, width}), 0,
               upload(context, index, {rows}));
  const Tensor found = filled(DType::int64, {1, 2}, 0);
  nonzero(context, found, result);
  EXPECT_TRUE(holds(found, {rows - 1, width - 1}));
}

TEST(Huge, MoreThan2To31ContributionsAreSummed) {
  if (on_gpu) GTEST_SKIP() << "a GPU would sort them, which takes 16 GB";
  Context context;
  constexpr int64_t count = (int64_t{1} << 31) + 3;
  const Tensor total = longs({0, 0});
  index_reduce(context, total, 0, restrided(longs({1}), {count}, {0}), filled(DType::int64, {}, 1),
               {.strategy = Strategy::streamed});
  EXPECT_TRUE(holds(total, {0, count}));
}

}  // namespace
}  // namespace strew::test
