// What a call may cost beside time: memory, and work that threads cannot share.

#include <set>

#include "ops/policy/chooser.hpp"
#include "tests/support/gpus.hpp"

namespace strew::test {
namespace {

constexpr DeviceProfile many_cores{.threads = 128};

int64_t workspace_of(Context& context) { return Runtime::of(context).workspace.bytes_held(); }

enum class Pattern : std::uint8_t { uniform, hot, equal, sorted };

std::vector<int> indices(RandomCase& random, Pattern pattern, int64_t count, int64_t extent) {
  if (pattern == Pattern::hot) return hot_indices(random, count, extent);
  std::vector<int> rows(count);
  for (int& row : rows)
    row = pattern == Pattern::equal ? 1 : static_cast<int>(random.below(extent));
  if (pattern == Pattern::sorted) std::sort(rows.begin(), rows.end());
  return rows;
}

void for_each_scatter(
    const DeviceProfile& device, int64_t count,
    const std::function<void(Context&, const std::function<void()>&, int64_t)>& check) {
  RandomCase random(1);
  for (const auto& [extent, width] : {std::pair<int64_t, int64_t>{100, 1},
                                      {50'000, 1},
                                      {5'000'000, 1},
                                      {1000, 3},
                                      {2'000'000, 3}}) {
    for (const Pattern pattern :
         {Pattern::uniform, Pattern::hot, Pattern::equal, Pattern::sorted}) {
      for (const Order order : every<Order>()) {
        Context context = context_for(device);
        std::vector<int> rows = indices(random, pattern, count, extent);
        const Tensor index = upload(context, rows, {count});
        const Tensor table = upload(context, std::vector<float>(extent * width), {extent, width});
        const Tensor src = restrided(filled(DType::float32, {width}, 1), {count, width}, {0, 1});
        std::vector<bool> is_touched(extent);
        for (const int row : rows) is_touched[row] = true;
        SCOPED_TRACE(text(extent, " x ", width, ", pattern ", static_cast<int>(pattern), ", ",
                          name_of(order)));
        check(
            context, [&] { index_reduce(context, table, 0, index, src, {.order = order}); },
            std::ranges::count(is_touched, true) * width);
      }
    }
  }
}

TEST(Scale, TheWorkspaceIs24BytesPerIndexAndACopyOfWhatIsTouched) {
  if (on_gpu) GTEST_SKIP() << "it is about the strategies of CPUs";
  constexpr int64_t count = 400'000;
  for_each_scatter({.threads = 2}, count, [](Context& context, const auto& call, int64_t touched) {
    call();
    EXPECT_LE(workspace_of(context), 24 * count + 8 * touched)
        << Runtime::of(context).decision.strategy;
  });
}

TEST(Scale, With128ThreadsEveryPassOverTheIndicesIsParallel) {
  if (on_gpu) GTEST_SKIP() << "it is about the strategies of CPUs";
  for_each_scatter(many_cores, 1'100'000, [](Context& context, const auto& call, int64_t touched) {
    // These kernels read little: a sample, or a value for each task or run.
    const std::set<std::string> small{"strew::sample", "strew::join_runs", "strew::join_copies",
                                      "strew::scan"};
    const Launches launches(context, call);
    for (const Launch& launch : launches) {
      if (small.contains(launch.label)) continue;
      // An exact sum of groups first clears a byte for each list.
      if (launch.label == "strew::copy" && &launch != &launches.back() &&
          (&launch)[1].label == "strew::sum_exactly")
        continue;
      // These divide the destinations, of which there may be only a few.
      if (touched <= 3000 &&
          (launch.label == "strew::write_tiles" || launch.label == "strew::resolve_rounding"))
        continue;
      EXPECT_GE(std::stoi(launch.work), 40) << launch.label;
    }
  });
}

TEST(Scale, With128ThreadsFewReadEachBlockOfIndices) {
  RandomCase random(2);
  for (int round = 0; round < 20'000; ++round) {
    const auto size = [&](int bits) { return 1 + random.below(int64_t{1} << random.below(bits)); };
    const Features f{
        .slices = random.one_in(2) ? 1 : size(12),
        .count = 20'000 + size(30),
        .extent = size(32),
        .width = random.one_in(2) ? 1 : size(10),
        .looks_sorted = random.one_in(4),
        .skew = random.one_in(4) ? Skew::hot : Skew::none,
        .spread = 1.0 / static_cast<double>(size(12)),
        .long_list = random.one_in(2) ? Likelihood::possible : Likelihood::none,
        .planned = random.one_in(4) ? Planned::groups : Planned::nothing,
        .works_in_place = !random.one_in(4),
        .chunking = random.pick<Chunking>({Chunking::none, Chunking::ordered, Chunking::free})};
    const Choice choice = choose(Direction::scatter, f, many_cores);
    ASSERT_LE(f.spread * static_cast<double>(choice.owners), 20);
    // It gives a thread whole slices.
    if (choice.strategy == Strategy::streamed) {
      ASSERT_GE(f.slices, many_cores.threads);
    }
  }
}

TEST(Scale, FewIndicesCostNoMemoryInProportionToTheDestination) {
  RandomCase random(3);
  const auto workspace_for = [&](int64_t extent, Reduce reduce) {
    Context context;
    const Tensor table = allocate("test", DType::int8, {extent}, kernel_memory);
    index_reduce(context, table, 0,
                 upload(context, indices(random, Pattern::uniform, 1000, extent), {1000}),
                 filled(DType::int8, {}, 1), {reduce, false});
    return workspace_of(context);
  };
  for (const Reduce reduce : {Reduce::assign, Reduce::mean})
    EXPECT_LE(workspace_for(1'000'000'000, reduce), workspace_for(1'000'000, reduce) + 20'000);
}

TEST(Scale, WideRowsAndManySlicesAreFoldedInSlabs) {
  RandomCase random(4);
  constexpr int64_t count = 3000;
  constexpr int64_t width = 1111;
  const std::vector<int> rows = hot_indices(random, count, 2);
  const std::vector<float> source = noise(random, count + width);
  const std::vector<float> expected = sums_in_runs(rows, 2, width, source, 1);
  for (const bool by_slices : {false, true}) {
    Context context;
    DeviceProfile& device = Runtime::of(context).device;
    device.private_cache_bytes = device.shared_cache_bytes = 1;
    const Tensor grad = restrided(upload(context, source, {count + width}), {count, width}, {1, 1});
    const Tensor table = restrided(filled(DType::float32, {2 * width}, 7), {2, width},
                                   by_slices ? Shape{1, 2} : Shape{width, 1});
    index_select_backward(context, table, 0, upload(context, rows, {count}), grad,
                          {.strategy = Strategy::strided});
    EXPECT_TRUE(holds(table, Values(expected.begin(), expected.end())));
    if (!device.is_gpu) {
      EXPECT_LE(workspace_of(context), 24 * count);
    }
  }
}

}  // namespace
}  // namespace strew::test
