// The work mappings of the team kernels, for every named GPU, without running them.

#include "ops/kernels/common/divider.hpp"
#include "ops/policy/chooser.hpp"
#include "tests/support/gpus.hpp"

namespace strew::test {
namespace {

constexpr int64_t huge = (int64_t{1} << 31) + 7;
const std::vector<int64_t> counts{
    1, 31, 1000, threshold::many_indices - 1, threshold::many_indices, huge / 31, huge};

void expect_within_limits(const Geometry& geometry, const DeviceProfile& gpu) {
  EXPECT_EQ(geometry.team_size % gpu.warp, 0);
  EXPECT_GE(geometry.team_size, gpu.warp);
  EXPECT_LE(geometry.team_size, std::min(gpu.max_team_size, threshold::max_team_size));
  EXPECT_GE(geometry.league, 1);
  EXPECT_LE(geometry.league, std::min(gpu.max_league, geometry.tiles()));
  EXPECT_LE(int64_t{geometry.league} * geometry.team_size, gpu.max_lanes);
  EXPECT_LE(geometry.scratch_bytes, gpu.scratch_bytes);
}

/// Each tile's lanes must cover exactly that tile's items. If there are many tiles, it checks only
/// the first and last ones, those where the items pass 2^31 and 2^32, and those where the league
/// starts over.
void expect_each_item_once(const Geometry& geometry) {
  const int64_t size = geometry.tile_size();
  const int64_t tiles = geometry.tiles();
  EXPECT_GE(tiles * size, geometry.items);
  EXPECT_LT((tiles - 1) * size, geometry.items);
  for (const int64_t around : {int64_t{0}, int64_t{geometry.league}, (int64_t{1} << 31) / size,
                               (int64_t{1} << 32) / size, tiles}) {
    for (int64_t tile = max(around - 2, 0); tile < min(around + 2, tiles); ++tile) {
      std::vector<int> visits(size);
      for (int lane = 0; lane < geometry.team_size; ++lane) {
        for (int turn = 0; turn < geometry.per_lane; ++turn)
          ++visits.at(geometry.item(tile, lane, turn) - tile * size);
      }
      EXPECT_EQ(std::count(visits.begin(), visits.end(), 1), size) << "tile " << tile;
    }
  }
}

/// A launch with enough work to fill the device must leave few lanes idle.
void expect_few_idle(const Geometry& geometry, int64_t useful, int64_t per_item,
                     const DeviceProfile& gpu) {
  if (useful < gpu.threads * per_item) return;
  EXPECT_GE(geometry.league, gpu.multiprocessors);
  EXPECT_GE(useful * 10, geometry.tiles() * geometry.tile_size() * per_item * 9);
}

class Geometries : public testing::TestWithParam<DeviceProfile> {};

TEST_P(Geometries, SpreadItems) {
  const DeviceProfile& gpu = GetParam();
  for (const int64_t width : threshold_widths) {
    for (const int64_t count : counts) {
      for (const int most : {1, threshold::items_per_lane}) {
        SCOPED_TRACE(text(count, " rows of ", width, ", at most ", most, " per lane"));
        const Geometry geometry = team_geometry(KernelFamily::move, count * width, most, gpu);
        EXPECT_EQ(geometry.items, count * width);
        EXPECT_LE(geometry.per_lane, most);
        expect_within_limits(geometry, gpu);
        expect_each_item_once(geometry);
        expect_few_idle(geometry, count * width, 1, gpu);
      }
    }
  }
}

TEST_P(Geometries, FoldsOfRows) {
  const DeviceProfile& gpu = GetParam();
  std::vector<int64_t> widths{2, 3, 1000, 70'001};
  widths.insert(widths.end(), threshold_widths.begin(), threshold_widths.end());
  for (const int64_t width : widths) {
    for (const int64_t count : counts) {
      for (const int64_t bytes : {1, 2, 4, 8, 16}) {
        SCOPED_TRACE(text(count, " rows of ", width, " elements of ", bytes, " bytes"));
        const Features features{.element_bytes = bytes,
                                .count = count,
                                .extent = count,
                                .width = width,
                                .alignment = width * bytes & -(width * bytes)};
        const RowMapping mapping =
            mapping_of(choose(Direction::scatter, features, gpu).fold, bytes);
        const int64_t lanes = mapping.lanes(width);
        std::vector<int> visits(width);
        for (int64_t lane = 0; lane < lanes; ++lane) {
          ASSERT_LT(mapping.column(lane, 0, lanes), width);
          for (int word = 0; word < mapping.words; ++word) {
            const int64_t column = mapping.column(lane, word, lanes);
            for (int e = 0; column < width && e < mapping.word_elements; ++e)
              ++visits.at(column + e);
          }
        }
        EXPECT_EQ(std::count(visits.begin(), visits.end(), 1), width);

        const Geometry geometry = row_fold_geometry(mapping, count, width, gpu);
        EXPECT_EQ(geometry.items, count * lanes);
        expect_within_limits(geometry, gpu);
        expect_each_item_once(geometry);
        expect_few_idle(geometry, count * width, int64_t{mapping.words} * mapping.word_elements,
                        gpu);
      }
    }
  }
}

TEST_P(Geometries, FoldsOfScalars) {
  const DeviceProfile& gpu = GetParam();
  for (const int64_t places :
       {threshold::staged_count + 1, int64_t{2049}, int64_t{200'000}, huge}) {
    for (const int64_t slices : {1, 3, 100'000}) {
      for (const int64_t bytes : {1, 4, 8, 16}) {
        SCOPED_TRACE(text(slices, " slices of ", places, ", accumulators of ", bytes, " bytes"));
        const Geometry geometry = scalar_fold_geometry(slices, places, 256, bytes, gpu);
        EXPECT_EQ(geometry.tiles(), slices * divide_up(places, geometry.tile_size()));
        EXPECT_LT(padded_scratch_index(static_cast<int>(geometry.tile_size()) + 255) * bytes,
                  geometry.scratch_bytes);
        expect_within_limits(geometry, gpu);
        expect_each_item_once(geometry);
        EXPECT_GE(slices * places * 4, geometry.items * 3);
        if (places > 100'000) expect_few_idle(geometry, slices * places, 1, gpu);
      }
    }
  }
}

TEST_P(Geometries, TheFoldKernelChangesAtAWarpAndAtManyIndices) {
  const auto kernel = [&](const Features& f) {
    return choose(Direction::scatter, f, GetParam()).fold;
  };
  const int64_t warp = GetParam().warp;
  constexpr int64_t many = threshold::many_indices;
  EXPECT_EQ(kernel({.count = threshold::staged_count - 1}), FoldKernel::narrow);
  EXPECT_EQ(kernel({.count = threshold::staged_count}), FoldKernel::scalars);
  EXPECT_EQ(kernel({.count = many, .width = 2}), FoldKernel::narrow);
  EXPECT_EQ(kernel({.count = many, .width = warp}), FoldKernel::narrow);
  EXPECT_EQ(kernel({.count = many, .width = 4, .alignment = 16}), FoldKernel::aligned);
  const int64_t filling = GetParam().threads / 64;
  EXPECT_EQ(kernel({.count = filling / 2, .width = 256, .alignment = 16}), FoldKernel::wide);
  EXPECT_EQ(kernel({.count = filling + 1, .width = 256, .alignment = 16}), FoldKernel::aligned);
  EXPECT_EQ(kernel({.count = many - 1, .width = warp + 1}), FoldKernel::wide);
  EXPECT_EQ(kernel({.count = many, .width = warp + 1}), FoldKernel::many);
  EXPECT_EQ(kernel({.count = many, .width = 256, .alignment = 16}), FoldKernel::aligned);
  EXPECT_EQ(kernel({.count = many, .width = 256, .contiguous_rows = false, .alignment = 16}),
            FoldKernel::many);
}

INSTANTIATE_TEST_SUITE_P(NamedGpus, Geometries, testing::ValuesIn(named_gpus),
                         [](const auto& gpu) { return std::string(gpu.param.name); });

TEST(Geometry, ASmallDeviceHasItsLimitsKept) {
  DeviceProfile small = nvidia_gpu("small", 2, 1);
  small.max_team_size = 48;
  small.max_lanes = 1000;
  small.scratch_bytes = 3000;
  expect_within_limits(team_geometry(KernelFamily::map, huge, 4, small), small);
  expect_within_limits(scalar_fold_geometry(1, huge, 256, 8, small), small);
}

template <class Signed>
void expect_exact_division() {
  constexpr int64_t most = std::numeric_limits<Signed>::max();
  RandomCase random(1);
  const auto draw = [&] { return random.below(most) >> random.below(8 * bytes_of<Signed> - 1); };
  std::vector<int64_t> divisors{1, 2, 3, 257, most / 2, most / 2 + 1, most / 2 + 2, most};
  while (divisors.size() < 2000) divisors.push_back(draw() + 1);
  for (const int64_t divisor : divisors) {
    const int64_t multiple = draw() / divisor * divisor;
    for (const int64_t n :
         {most, most / divisor * divisor - 1, multiple, max(multiple - 1, 0), draw()}) {
      const auto [quotient, rest] = Divider<Signed>(divisor).divide(static_cast<Signed>(n));
      ASSERT_EQ(quotient, n / divisor) << n << " / " << divisor;
      ASSERT_EQ(rest, n % divisor);
    }
  }
}

TEST(Geometry, DividersAreExact) {
  expect_exact_division<std::int32_t>();
  expect_exact_division<int64_t>();
}

}  // namespace
}  // namespace strew::test
