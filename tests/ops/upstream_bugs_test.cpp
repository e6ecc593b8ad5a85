// Five faults that PyTorch and FBGEMM had to mend, and that strew's design must rule out.

#include <set>

#include "ops/kernels/problem/word_loop.hpp"
#include "ops/policy/tuning.hpp"
#include "tests/support/gpus.hpp"
#include "text_macros.hpp"

namespace strew::test {
namespace {

// pytorch#165026: from 200,000 indices on, rows wider than a wavefront were folded by one kernel
// with the grid of another.
TEST(GeometryOfItsOwnKernel, EveryColumnIsFoldedOnBothSidesOfEachThreshold) {
  RandomCase random(1);
  constexpr int64_t extent = 300;
  constexpr int64_t step = 4;  // the rows overlap, which keeps the source small and aligned
  for (const int64_t count : {threshold::many_indices - 1, threshold::many_indices}) {
    const std::vector<int> index = hot_indices(random, count, extent);
    const std::vector<float> source = noise(random, count * step + threshold_widths.back());
    for (const int64_t width : threshold_widths) {
      const std::vector<float> expected = sums_in_runs(index, extent, width, source, step);
      for (const DeviceProfile& gpu : two_gpus) {
        SCOPED_TRACE(text(gpu.name, ", ", count, " rows of ", width));
        Context context = context_for(gpu);
        const Tensor rows =
            restrided(upload(context, source, {std::ssize(source)}), {count, width}, {step, 1});
        const Tensor result = filled(DType::float32, {extent, width}, 7);
        const Launches launches(context, [&] {
          index_select_backward(context, result, 0, upload(context, index, {count}), rows);
        });
        EXPECT_TRUE(download<float>(context, result) == expected);
        const bool is_many = count >= threshold::many_indices;
        const bool is_aligned = width % 4 == 0 && (is_many || count * width / 4 >= gpu.threads);
        const char* unaligned = width <= gpu.warp ? "narrow:" : is_many ? "many:" : "wide:";
        EXPECT_TRUE(
            mentions(launches.find("strew::fold"), is_aligned ? "many_aligned:" : unaligned));
      }
    }
  }
}

// pytorch#1469: an index was cut to the width of the offsets before its range was checked.
TEST(CheckBeforeNarrowing, AnIndexThatLooksValidIn32BitsIsRefused) {
  Context context = context_for(two_gpus[0]);
  const Tensor table = floats({1, 2, 3});
  const Tensor index = longs({0, (int64_t{1} << 32) + 1});
  const Tensor pair = floats({5, 6});
  const std::string complaint = "value 4294967297 at position 1";
  EXPECT_TRUE(mentions(message_of<IndexError>([&] {
                         take(context, floats({0, 0}), table, index);
                       }),
                       complaint));
  for (const Strategy strategy : {Strategy::team, Strategy::atomic}) {
    EXPECT_TRUE(mentions(message_of<IndexError>([&] {
                           put(context, table, index, pair,
                               {.order = Order::any, .strategy = strategy});
                         }),
                         complaint));
    EXPECT_TRUE(holds(table, {1, 2, 3}));
  }
  const Launches launches(context,
                          [&] { take(context, pair, table, index, {.bounds = Bounds::wrap}); });
  EXPECT_TRUE(mentions(launches.find("strew::move"), "32-bit offsets"));
  EXPECT_TRUE(holds(pair, {1, 3}));
}

TEST(CheckBeforeNarrowing, OffsetsAreNarrowOnlyIfAllOfThemFit) {
  constexpr int64_t most = INT32_MAX;
  const auto fit = [](const Dim& dim, int64_t rows = 1, int64_t key_stride = 0) {
    return WordLoop{{{dim}, 1}, {.extent = rows}, key_stride}.fits_32_bits();
  };
  EXPECT_TRUE(fit({most, {}}));
  EXPECT_FALSE(fit({most + 1, {}}));
  for (const Offsets& unit : {Offsets{.table = 1}, Offsets{.dense = -1}, Offsets{.index = 1}}) {
    EXPECT_TRUE(fit({2, unit * most}));
    EXPECT_FALSE(fit({2, unit * (most + 1)}));
  }
  EXPECT_TRUE(fit({2, {.table = 1}}, most, -1));
  EXPECT_FALSE(fit({2, {.table = 1}}, most + 1, -1));

  // Only the pages that are touched take memory.
  Context context = context_for(two_gpus[0]);
  const Tensor table = allocate("test", DType::int8, {most + 9}, kernel_memory);
  const Tensor index = longs({most + 8, 8});
  put(context, table, index, make(DType::int8, {3, 4}));
  const Tensor result = filled(DType::int8, {2}, 0);
  const Launches launches(context, [&] { take(context, result, table, index); });
  EXPECT_TRUE(mentions(launches.find("strew::move"), "64-bit offsets"));
  EXPECT_TRUE(holds(result, {3, 4}));
}

// FBGEMM#3924: kernels assumed that strides are not negative, and nothing checked it.
TEST(CheckedAssumptions, AWideWordIsUsedOnlyWhereTheHostHasProvedItSafe) {
  struct Layout {
    Shape strides;
    int64_t origin;
    int word_bytes;
  };
  Context context = context_for(two_gpus[0]);
  std::vector<int> numbers(200);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Tensor room = upload(context, numbers, {200});
  for (const Layout& layout : std::vector<Layout>{{{8, 1}, 0, 16},
                                                  {{-8, 1}, 64, 16},
                                                  {{0, 1}, 4, 16},
                                                  {{8, 1}, 2, 8},
                                                  {{10, 1}, 0, 8},
                                                  {{8, 1}, 1, 4},
                                                  {{9, 1}, 0, 4},
                                                  {{8, -1}, 8, 4},
                                                  {{16, 2}, 0, 4},
                                                  {{8, 0}, 0, 4}}) {
    SCOPED_TRACE(text("strides ", layout.strides, ", origin ", layout.origin));
    const Tensor result = filled(DType::int32, {3, 8}, -1);
    const Launches launches(context, [&] {
      index_select(context, result, restrided(room, {5, 8}, layout.strides, layout.origin), 0,
                   longs({4, 0, 3}));
    });
    EXPECT_TRUE(mentions(launches.find("strew::move"), text(": ", layout.word_bytes, "-byte")));
    Values expected;
    for (const int64_t row : {4, 0, 3}) {
      for (int64_t c = 0; c < 8; ++c)
        expected.emplace_back(layout.origin + row * layout.strides[0] + c * layout.strides[1]);
    }
    EXPECT_TRUE(holds(result, expected));
  }
}

TEST(CheckedAssumptions, AFoldIsAlignedOnlyIfBothOperandsAre) {
  Context context = context_for(two_gpus[0]);
  constexpr int64_t count = threshold::many_indices;
  constexpr int64_t width = 36;
  const Tensor ones = filled(DType::float32, {2 * width}, 1);
  const Tensor index = filled(DType::int8, {}, 0);
  for (const int64_t table_origin : {0, 1}) {
    for (const Shape& source : {Shape{0, 1}, Shape{2, 1}, Shape{width, -1}}) {
      const Tensor table = restrided(filled(DType::float32, {2 * width + 1}, 1), {2, width},
                                     {width, 1}, table_origin);
      const Launches launches(context, [&] {
        index_reduce(context, table, 0, restrided(index, {count}, {0}),
                     restrided(ones, {count, width}, {0, source[1]}, source[0]));
      });
      const bool is_aligned = table_origin == 0 && source[0] == 0;
      EXPECT_TRUE(mentions(launches.find("strew::fold"), is_aligned ? "many_aligned:" : "many:"));
      EXPECT_TRUE(holds(restrided(table, {width}, {1}), Values(width, count + 1)));
    }
  }
}

TEST(CheckedAssumptions, AnOverlappingSourceIsReadAsItWas) {
  Context context = context_for(two_gpus[0]);
  for (const Strategy strategy : {Strategy::team, Strategy::atomic}) {
    const Tensor table = floats({1, 2, 4});
    index_reduce(context, table, 0, longs({1, 2, 0}), table,
                 {.order = Order::any, .strategy = strategy});
    EXPECT_TRUE(holds(table, {5, 3, 6}));
  }
}

// ROCm/pytorch#2636: a check silently kept the element-wise kernels from being tuned.
TEST(EveryFamilyIsTunable, TuningShowsInTheLaunchAndNotInTheBits) {
  RandomCase random(2);
  constexpr int64_t count = 3000;
  constexpr int64_t extent = 10'000;
  const std::vector<int> rows = hot_indices(random, count, extent);
  const std::vector<float> source = noise(random, 3 * count);
  using Results = std::vector<std::vector<float>>;
  const auto run = [&](const DeviceProfile& gpu, Results& results) {
    Context context = context_for(gpu);
    const Tensor index = upload(context, rows, {count});
    return Launches(context, [&] {
      for (const int64_t width : {1, 3}) {
        const Tensor src = upload(context, source, {count * 3});
        const Tensor values = restrided(src, {count, width}, {width, 1});
        const Tensor table = filled(DType::float32, {extent, width}, 7);
        const Tensor out = filled(DType::float32, {count, width}, 7);
        index_select_backward(context, table, 0, index, values);
        results.push_back(download<float>(context, table));
        index_reduce(context, table, 0, index, values,
                     {.reduce = Reduce::amax, .order = Order::any});
        index_select(context, out, table, 0, index);
        results.push_back(download<float>(context, out));
        index_reduce_backward(context, {.src = out}, table, 0, index, values, table,
                              {Reduce::amin, false});
        results.push_back(download<float>(context, out));
      }
    });
  };
  Results untuned;
  Tuning tuning;
  std::vector<ChoicePoint> choice_points;
  DeviceProfile gpu = two_gpus[0];
  gpu.tuning = &tuning;
  tuning.choice_points = &choice_points;
  run(gpu, untuned);
  tuning.choice_points = nullptr;
  for (const std::string_view family : names_of(KernelFamily{})) {
    SCOPED_TRACE(family);
    std::set<int64_t> tile_sizes;
    for (const int team_size : {32, 64}) {
      tuning.records.clear();
      for (const ChoicePoint& site : choice_points) {
        if (!site.problem.starts_with(text("teams ", family))) continue;
        EXPECT_TRUE(site.alternatives.contains(Knob::team_size));
        tuning.records[site.problem] = {{Knob::team_size, team_size},
                                        {Knob::per_lane, team_size / 32}};
      }
      Results tuned;
      int launches = 0;
      for (const Launch& launch : run(gpu, tuned)) {
        if (!launch.geometry || name_of(launch.geometry->family) != family) continue;
        EXPECT_EQ(launch.geometry->team_size, team_size) << launch.label;
        tile_sizes.insert(launch.geometry->tile_size());
        ++launches;
      }
      EXPECT_GT(launches, 0);
      EXPECT_TRUE(tuned == untuned);
    }
    EXPECT_GT(tile_sizes.size(), 1);
  }
}

// pytorch#63372: the rank limit was a literal, repeated in three arrays. CI also runs the tests
// with another limit, and other thresholds.
TEST(OneNameForEachLimit, ConfiguredLimitsReachTheCode) {
  EXPECT_EQ(text(max_rank), ASKED_RANK);
  const auto asked = [](const std::string& name, int64_t standard) {
    const std::string settings = text(' ', ASKED_THRESHOLDS);
    const std::size_t at = settings.find(text(' ', name, '='));
    return at == std::string::npos ? standard : std::stol(settings.substr(at + name.size() + 2));
  };
  EXPECT_EQ(threshold::many_indices, asked("many_indices", 200'000));
  EXPECT_EQ(team_geometry(KernelFamily::map, 1'000'000'000, 1, two_gpus[0]).team_size,
            asked("max_team_size", 256));
}

TEST(OneNameForEachLimit, TheTeamKernelsTakeTheHighestRank) {
  Context context = context_for(two_gpus[0]);
  const Shape shape = filled_shape(max_rank, 2);
  Shape reversed;
  for (int d = 0; d < max_rank; ++d) reversed.push_back(int64_t{1} << d);
  Values values(element_count(shape));
  Values swaps;
  Values swapped;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = i;
    swaps.emplace_back(1 - i % 2);
    swapped.emplace_back(i ^ 1);
  }
  const Tensor input = make(DType::float32, shape, reversed, values);
  const Tensor index = make(DType::int8, shape, swaps);
  const Tensor result = filled(DType::float32, shape, 0);
  gather(context, result, input, -1, index);
  EXPECT_TRUE(holds(result, swapped));
  for (const Strategy strategy : {Strategy::team, Strategy::atomic}) {
    const Tensor back = make(DType::float32, shape, reversed, swaps);
    gather_backward(context, back, -1, index, result, {.order = Order::any, .strategy = strategy});
    EXPECT_TRUE(holds(back, values));
  }
  EXPECT_TRUE(mentions(message_of([] { filled_shape(max_rank + 1, 1); }), text(max_rank)));
}

}  // namespace
}  // namespace strew::test
