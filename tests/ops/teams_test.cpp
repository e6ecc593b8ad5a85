// What the kernels for GPUs do beyond the property tests, which run them too.

#include "ops/kernels/fold/lane_order.hpp"
#include "ops/kernels/gradients/gradient_problem.hpp"
#include "ops/policy/chooser.hpp"
#include "ops/policy/thresholds.hpp"
#include "tests/support/gpus.hpp"

namespace strew::test {
namespace {

class Teams : public testing::Test {
 protected:
  int64_t waits_of(const std::function<void()>& body) {
    const int64_t before = Runtime::of(context_).blocking_copies;
    body();
    return Runtime::of(context_).blocking_copies - before;
  }

  Context context_ = context_for(two_gpus[0]);
  RandomCase random_{1};
};

TEST_F(Teams, ListsEndOnBothSidesOfEveryRunAndLevel) {
  // With the zero that comes first, a list is one longer than these.
  std::vector<int64_t> lengths{0,   254, 255,    255,    256,    257, 0,      0,
                               511, 512, 65'534, 65'535, 65'536, 1,   131'073};
  for (int i = 0; i < 60; ++i) lengths.push_back(random_.below(700));
  std::vector<int> index;
  for (int row = 0; row < std::ssize(lengths); ++row)
    index.resize(index.size() + lengths[row], row);
  const int64_t count = std::ssize(index);
  const int64_t extent = std::ssize(lengths);
  const std::vector<float> source = noise(random_, 2 * count);
  for (const DeviceProfile& gpu : two_gpus) {
    Context context = context_for(gpu);
    for (const int64_t width : {1, 2}) {
      const Tensor result = filled(DType::float32, {extent, width}, 7);
      index_select_backward(
          context, result, 0, upload(context, index, {count}),
          restrided(upload(context, source, {2 * count}), {count, width}, {2, 1}));
      EXPECT_TRUE(download<float>(context, result) == sums_in_runs(index, extent, width, source, 2))
          << gpu.name << ", width " << width;
    }
    std::shuffle(index.begin(), index.end(), std::mt19937(1));
  }
}

TEST_F(Teams, ALeagueThatIsTooSmallLoops) {
  Runtime::of(context_).device.max_league = 3;
  const std::vector<int> index = hot_indices(random_, 5000, 50);
  const std::vector<float> source = noise(random_, 5000);
  const Tensor result = filled(DType::float32, {50}, 7);
  take_backward(context_, result, upload(context_, index, {5000}),
                upload(context_, source, {5000}));
  EXPECT_TRUE(download<float>(context_, result) == sums_in_runs(index, 50, 1, source, 1));
}

TEST_F(Teams, OnlyTheBitsInUseAreSortedAndSortedKeysNotAtAll) {
  const auto sort_of = [&](const Values& index, int64_t extent) {
    const Tensor table = filled(DType::float32, {extent}, 0);
    return Launches(context_,
                    [&] {
                      put(context_, table, longs(index), filled(DType::float32, {}, 1),
                          {.bounds = Bounds::skip});
                    })
        .find("strew::sort");
  };
  EXPECT_EQ(sort_of({2, 1, 3}, 256), "strew::sort: 3 32-bit keys, by their low 8 bits");
  EXPECT_TRUE(mentions(sort_of({2, 1, 3}, 257), "low 9 bits"));
  // Skipped indices get a key of their own.
  EXPECT_TRUE(mentions(sort_of({2, -1, 3}, 256), "low 9 bits"));
  EXPECT_EQ(sort_of({1, 1, 3}, 256), "");
  EXPECT_EQ(sort_of({1, 3, -1}, 256), "");
}

TEST_F(Teams, CheckingIndicesCostsNoExtraWait) {
  constexpr int64_t count = 2000;
  const Tensor index = upload(context_, hot_indices(random_, count, 100), {count});
  const Tensor rows = filled(DType::float32, {count, 2}, 1);
  const Tensor table = filled(DType::float32, {100, 2}, 0);
  const Tensor sparse = filled(DType::float32, {10 * count, 2}, 0);
  EXPECT_EQ(waits_of([&] { index_select(context_, rows, table, 0, index); }), 1);
  EXPECT_EQ(waits_of([&] { index_reduce(context_, table, 0, index, rows); }), 1);
  EXPECT_EQ(waits_of([&] { index_reduce(context_, table, 0, index, rows, {.order = Order::any}); }),
            1);
  // The second wait is for the number of groups.
  EXPECT_EQ(waits_of([&] { index_reduce(context_, sparse, 0, index, rows); }), 2);
}

TEST(StrategiesOfCpus, AreAcceptedOnAGpuWithAPlanToo) {
  Context context = context_for(two_gpus[0]);
  const Plan plan(context, longs({0, 2, 1, 2}), 3);
  for (const Strategy strategy :
       {Strategy::direct, Strategy::streamed, Strategy::chunked, Strategy::binned}) {
    const Tensor table = floats({0, 0, 0});
    plan.reduce(context, table, floats({1, 2, 3, 4}), {.strategy = strategy});
    EXPECT_TRUE(holds(table, {1, 3, 6}));
  }
}

TEST_F(Teams, APlanNeverWaits) {
  constexpr int64_t count = 40'000;
  const Tensor index = upload(context_, hot_indices(random_, count, 100), {count});
  const Plan plan(context_, index, 100);
  const EdgePlan edges(context_, index, 100, index, 100);
  for (const int64_t width : {1, 3}) {
    const Tensor rows = filled(DType::float32, {count, width}, 1);
    const Tensor table = filled(DType::float32, {100, width}, 1);
    const Tensor other = filled(DType::float32, {100, width}, 1);
    const Tensor weights = filled(DType::float32, {count}, 1);
    const Gradients for_rows{.src = filled(DType::float32, {count, width}, 0)};
    const Gradients for_edges{.src = filled(DType::float32, {100, width}, 0),
                              .weights = filled(DType::float32, {count}, 0)};
    EXPECT_EQ(
        waits_of([&] {
          plan.gather(context_, rows, table);
          plan.gather_backward(context_, table, rows, {.order = Order::any});
          for (const Reduce reduce : every<Reduce>()) {
            plan.reduce(context_, table, rows, {.reduce = reduce});
            plan.reduce_backward(context_, for_rows, table, rows, other, {reduce});
            edges.reduce(context_, table, other, {weights, reduce});
            edges.reduce_backward(context_, for_edges, table, other, other, {weights, reduce});
          }
        }),
        0);
  }
}

TEST_F(Teams, APlanKeepsItsMaps) {
  constexpr int64_t count = 40'000;
  const std::vector<int> index = hot_indices(random_, count, 9000);
  const std::vector<float> source = noise(random_, 3 * count);
  const Plan plan(context_, upload(context_, index, {count}), 9000);
  for (const int64_t width : {1, 3}) {
    const Tensor rows = restrided(upload(context_, source, {3 * count}), {count, width}, {3, 1});
    const Tensor table = filled(DType::float32, {9000, width}, 0);
    const auto expect_no_search = [&](const std::function<void()>& call) {
      EXPECT_EQ(Launches(context_, call).find("strew::map_"), "");
      EXPECT_TRUE(download<float>(context_, table) == sums_in_runs(index, 9000, width, source, 3));
    };
    expect_no_search([&] { plan.reduce(context_, table, rows); });
    expect_no_search([&] { plan.gather_backward(context_, table, rows); });
  }
}

TEST_F(Teams, MasksEndOnBothSidesOfEveryChunkAndTile) {
  Runtime::of(context_).device.threads = 512;  // so that a lane takes several elements
  Runtime::of(context_).device.multiprocessors = 3;
  for (const int64_t size : {1, 31, 32, 33, 95, 2047, 2048, 2049, 4096, 10'001}) {
    std::vector<std::int8_t> flags(size);
    std::vector<int64_t> expected;
    for (int64_t i = 0; i < size; ++i) {
      flags[i] = static_cast<std::int8_t>(i < 64 || i + 1 == size || random_.one_in(3) ? -128 : 0);
      if (flags[i] != 0) expected.push_back(i);
    }
    const Tensor found = filled(DType::int64, {std::ssize(expected), 1}, -1);
    nonzero(context_, found, upload(context_, flags, {size}));
    EXPECT_EQ(download<int64_t>(context_, found), expected);
  }
}

TEST_F(Teams, WideRowsAreStagedForTheGradientsOfWeights) {
  constexpr int64_t count = 700;
  constexpr int64_t extent = 9;
  const Tensor index = upload(context_, hot_indices(random_, count, extent), {count});
  const Tensor weights = upload(context_, noise(random_, count), {count});
  const int64_t most = team_scratch_room(two_gpus[0]) / bytes_of<float> - 1;
  for (const int64_t width : {threshold::staged_columns, int64_t{33}, int64_t{513}, most}) {
    const Tensor rows = upload(context_, noise(random_, extent * width), {extent, width});
    const Tensor grad = upload(context_, noise(random_, extent * width), {extent, width});
    const Tensor spaced =
        restrided(filled(DType::float32, {2 * extent * width}, 0), rows.shape(), {2 * width, 2});
    index_reduce(context_, spaced, 0, longs({0, 1, 2, 3, 4, 5, 6, 7, 8}), rows);
    const auto gradient_for = [&](const Tensor& src, Order order, const char* work) {
      const Tensor result = filled(DType::float32, {count}, 0);
      const Launches launches(context_, [&] {
        gather_scatter_backward(context_, {.weights = result}, rows, index, src, index, grad,
                                {.weights = weights, .order = order});
      });
      EXPECT_TRUE(mentions(launches.find("strew::weight_gradients"), work));
      return download<float>(context_, result);
    };
    for (const Order order : {Order::fixed, Order::exact})
      EXPECT_TRUE(gradient_for(rows, order, "stages rows") == gradient_for(spaced, order, "member"))
          << width;
  }
}

TEST_F(Teams, AdjacentLanesFollowTheLayout) {
  const auto second_lane = [](int64_t row_step, int64_t column_step) {
    GradientProblem problem{.columns = {3, {.grad = column_step, .src = column_step}}};
    problem.keys.push({100, {.grad = row_step}});
    problem.sources.push({100, {.src = row_step}});
    const auto [row, point] = LaneOrder(problem, 100).split(1);
    return std::pair(row, point);
  };
  EXPECT_EQ(second_lane(3, 1), std::pair(int64_t{0}, int64_t{1}));
  EXPECT_EQ(second_lane(1, 100), std::pair(int64_t{1}, int64_t{0}));

  // The columns of LayoutLeft are folded as scalars, whose loads and stores follow the rows.
  constexpr int64_t count = 4000;
  const Tensor index = upload(context_, hot_indices(random_, count, 500), {count});
  const Tensor rows = restrided(filled(DType::float64, {3 * count}, 1), {count, 3}, {1, count});
  const Tensor table = restrided(filled(DType::float64, {1500}, 0), {500, 3}, {1, 500});
  EXPECT_TRUE(mentions(Launches(context_, [&] { index_reduce(context_, table, 0, index, rows); })
                           .find("strew::fold"),
                       "scalars:"));
}

TEST_F(Teams, ReductionsThatCommuteUseAtomicsInFixedOrder) {
  const Tensor index = longs({2, 0, 2, 1, 0});
  const auto strategy = [&](DType dtype, Reduce reduce, const Values& expected) {
    const Tensor table = make(dtype, {4, 4, 4});
    put(context_, table, index, make(dtype, {1, 7, 9, 3, 2}), {.reduce = reduce});
    EXPECT_TRUE(holds(table, expected));
    return Runtime::of(context_).decision.strategy;
  };
  EXPECT_EQ(strategy(DType::int64, Reduce::sum, {13, 7, 14}), "atomic");
  EXPECT_EQ(strategy(DType::int32, Reduce::amin, {2, 3, 1}), "atomic");
  EXPECT_EQ(strategy(DType::float64, Reduce::amax, {7, 4, 9}), "atomic");
  EXPECT_EQ(strategy(DType::float64, Reduce::sum, {13, 7, 14}), "team");
  EXPECT_EQ(strategy(DType::int64, Reduce::assign, {2, 3, 9}), "team");

  // Even a NaN has the same bits, whichever came first.
  const auto bits = [&](Strategy forced) {
    const Tensor table = upload(context_, std::vector<float>{1, std::nanf("5")}, {2});
    put(context_, table, longs({0, 0, 1}),
        upload(context_, std::vector{std::nanf("1"), -std::nanf("2"), 3.F}, {3}),
        {.reduce = Reduce::amax, .strategy = forced});
    return download<std::uint32_t>(context_, table);
  };
  EXPECT_EQ(bits(Strategy::atomic), bits(Strategy::team));
}

TEST_F(Teams, AtomicsAreChosenOnlyWhereTheyShouldWin) {
  const auto strategy = [](Features f) {
    f.has_atomic = true;
    return name_of(choose(Direction::scatter, f, two_gpus[0]).strategy);
  };
  constexpr int64_t many = threshold::many_indices;
  EXPECT_EQ(strategy({.count = many, .extent = many}), "atomic");
  EXPECT_EQ(strategy({.count = many - 1, .extent = many, .width = 128}), "atomic");
  EXPECT_EQ(strategy({.count = many, .extent = many, .width = 128}), "team");
  EXPECT_EQ(strategy({.count = many, .extent = 2}), "team");
  EXPECT_EQ(strategy({.count = many, .extent = many, .planned = Planned::groups}), "team");
  constexpr Order exact = Order::exact;
  EXPECT_EQ(strategy({.count = many, .extent = many, .order = exact}), "atomic");
  EXPECT_EQ(strategy({.count = many, .extent = 2 * many, .order = exact}), "team");
  EXPECT_EQ(strategy({.slices = 2, .count = 800, .extent = 9, .width = 3, .order = exact}),
            "atomic");
  EXPECT_EQ(strategy({.slices = 3, .count = 800, .extent = 9, .width = 3, .order = exact}), "team");

  const auto chosen = [&](const std::vector<int>& index, Order order) {
    put(context_, filled(DType::float32, {50'000}, 0), upload(context_, index, {50'000}),
        filled(DType::float32, {}, 1), {.reduce = Reduce::sum, .order = order});
    return Runtime::of(context_).decision.strategy;
  };
  std::vector<int> uniform(50'000);
  for (int& row : uniform) row = static_cast<int>(random_.below(50'000));
  EXPECT_EQ(chosen(uniform, Order::any), "atomic");
  EXPECT_EQ(chosen(uniform, Order::exact), "atomic");
  EXPECT_EQ(chosen(uniform, Order::fixed), "team");
  EXPECT_EQ(chosen(hot_indices(random_, 50'000, 50'000), Order::any), "team");
}

TEST_F(Teams, AtomicExtremesKeepANanAndOrderTheZeros) {
  const double nan = std::nan("");
  for (const DType dtype : {DType::float32, DType::float64}) {
    for (const Reduce reduce : {Reduce::amin, Reduce::amax}) {
      const Tensor table = make(dtype, {nan, 1, 0.0, -0.0});
      put(context_, table, longs({0, 0, 1, 1, 1, 2, 3}),
          make(dtype, {9, -9, 9, -nan, -9, -0.0, 0.0}),
          {.reduce = reduce, .order = Order::any, .strategy = Strategy::atomic});
      const double zero = reduce == Reduce::amin ? -0.0 : 0.0;
      EXPECT_TRUE(holds(table, {nan, nan, zero, zero}));
    }
  }
}

TEST_F(Teams, AtomicSumsKeepSubnormals) {
  constexpr float least = std::numeric_limits<float>::denorm_min();
  constexpr float normal = std::numeric_limits<float>::min();
  const Tensor table = floats({least, least, normal + least, -0.0});
  put(context_, table, longs({0, 0, 1, 2, 3}), floats({least, least, 0, -normal, 0}),
      {.reduce = Reduce::sum, .order = Order::any, .strategy = Strategy::atomic});
  EXPECT_TRUE(holds(table, {3 * least, least, least, 0}));
}

TEST_F(Teams, AtomicsAreRefusedWhereTheyWouldBeWrong) {
  const auto refusal = [&](DType dtype, ScatterOptions options) {
    options.strategy = Strategy::atomic;
    return mentions(message_of([&] {
                      index_reduce(context_, make(dtype, {1}), 0, longs({0}), make(dtype, {1}),
                                   options);
                    }),
                    "strategy atomic is not legal here");
  };
  EXPECT_TRUE(refusal(DType::float32, {}));
  EXPECT_TRUE(refusal(DType::float16, {.order = Order::any}));
  EXPECT_TRUE(refusal(DType::float32, {.reduce = Reduce::mean, .order = Order::any}));
  EXPECT_TRUE(refusal(DType::float32, {.include_self = false, .order = Order::any}));
  EXPECT_TRUE(refusal(DType::float16, {.order = Order::exact}));
  EXPECT_TRUE(refusal(DType::complex64, {.order = Order::exact}));
  EXPECT_TRUE(refusal(DType::float32, {.reduce = Reduce::mean, .order = Order::exact}));
  EXPECT_TRUE(refusal(DType::float32, {.include_self = false, .order = Order::exact}));
}

TEST_F(Teams, ExactAtomicsTakeNoMoreMemoryThanASortAndACopy) {
  constexpr int64_t count = 1 << 17;
  for (const DType dtype : {DType::float32, DType::float64}) {
    const int64_t bytes = size_of(dtype);
    const int64_t extent = count * threshold::exact_atomic_table_bytes / bytes;
    std::vector<int64_t> index(count);
    for (int64_t& row : index) row = random_.below(extent);
    Context gpu = context_for(two_gpus[0]);
    index_reduce(gpu, filled(gpu, dtype, {extent}, 0), 0, upload(gpu, index, {count}),
                 filled(gpu, dtype, {count}, 1), {.order = Order::exact});
    EXPECT_EQ(Runtime::of(gpu).decision.strategy, "atomic");
    EXPECT_LE(Runtime::of(gpu).workspace.bytes_held(), 24 * count + extent * bytes);
  }
}

TEST_F(Teams, ExactAtomicsAreRefusedIfKeysFallBetweenTheRows) {
  const Tensor cube = filled(DType::float32, {4, 4, 4}, 0);
  EXPECT_TRUE(mentions(
      message_of([&] {
        index_put(context_, cube, {longs({0}), all, longs({1})}, floats({1}),
                  {.reduce = Reduce::sum, .order = Order::exact, .strategy = Strategy::atomic});
      }),
      "must be evenly spaced"));
}

TEST(Huge, ATeamKernelHasMoreThan2To31Items) {
  Context context = context_for(two_gpus[1]);
  constexpr int64_t width = (1 << 20) + 1;  // odd, so that a word is one byte
  constexpr int64_t rows = 2049;
  std::vector<std::int8_t> table(2 * width);
  table.back() = 5;
  std::vector<std::int32_t> index(rows);
  index[1] = index.back() = 1;
  const Tensor result = allocate("test", DType::int8, {rows, width}, kernel_memory);
  const Launches launches(context, [&] {
    index_select(context, result, upload(context, table, {2, width}), 0,
                 upload(context, index, {rows}));
  });
  EXPECT_EQ(launches.find("strew::move"), "strew::move_general: 1-byte word, 64-bit offsets");
  Context own;
  const Tensor found = filled(DType::int64, {2, 2}, 0);
  nonzero(own, found, result);
  EXPECT_TRUE(holds(found, {1, width - 1, rows - 1, width - 1}));
}

}  // namespace
}  // namespace strew::test
