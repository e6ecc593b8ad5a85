#include "ops/policy/chooser.hpp"

#include "ops/policy/thresholds.hpp"
#include "tests/support/arrays.hpp"

namespace strew::test {
namespace {

constexpr DeviceProfile laptop{.threads = 2};
constexpr DeviceProfile node{.threads = 128};
constexpr DeviceProfile gpu{.is_gpu = true, .threads = 100'000};
constexpr int64_t million = 1'000'000;

std::string_view gathers(const Features& f, const DeviceProfile& device = laptop) {
  return name_of(choose(Direction::gather, f, device).strategy);
}
std::string_view scatters(const Features& f, const DeviceProfile& device = laptop) {
  return name_of(choose(Direction::scatter, f, device).strategy);
}

TEST(Chooser, RowsGoByWidthAndStride) {
  EXPECT_EQ(gathers({.width = 1}), "scalar");
  EXPECT_EQ(gathers({.width = 16}), "narrow");
  EXPECT_EQ(gathers({.width = 17}), "wide");
  EXPECT_EQ(gathers({.element_bytes = 8, .width = 9}), "wide");
  EXPECT_EQ(gathers({.width = 2, .contiguous_rows = false}), "strided");
  EXPECT_EQ(scatters({.width = 4, .has_only_groups = true}), "narrow");
  EXPECT_EQ(scatters({.width = 5, .has_only_groups = true}), "wide");
  EXPECT_EQ(scatters({.width = 64, .contiguous_rows = false}), "strided");
}

TEST(Chooser, ScalarScattersGoBySizeDataAndThreads) {
  const Features histogram{.count = 10 * million, .extent = 1000};
  EXPECT_EQ(scatters(histogram), "direct");
  EXPECT_EQ(scatters(histogram, node), "binned");
  EXPECT_EQ(scatters({.slices = 500, .count = 5000, .extent = 1000}, node), "direct");
  EXPECT_EQ(scatters({.count = 10 * million, .extent = 1000, .skew = Skew::dominant}), "binned");
  EXPECT_EQ(scatters({.count = 10 * million, .extent = 10 * million}), "binned");
  EXPECT_EQ(scatters({.count = 10 * million, .extent = million, .looks_sorted = true}), "scalar");
  EXPECT_EQ(scatters({.count = 1000, .extent = 1000 * million}), "scalar");
}

TEST(Chooser, ThreadsShareLongListsInChunks) {
  Features f{.count = 10 * million, .extent = 1000, .chunking = Chunking::ordered};
  EXPECT_EQ(scatters(f), "chunked");
  EXPECT_EQ(scatters(f, node), "binned");
  EXPECT_EQ(scatters(f, {.threads = 1}), "direct");
  f.extent = 10'000;
  EXPECT_EQ(scatters(f), "direct");
  f.chunking = Chunking::free;
  EXPECT_EQ(scatters(f), "chunked");
  EXPECT_EQ(scatters(f, node), "chunked");
}

TEST(Chooser, OwnersTakeScatteredIndicesOnAFewThreadsAndBandedOnesOnAny) {
  for (const int64_t width : {1, 3}) {
    Features f{.element_bytes = 8,
               .count = 4 * million,
               .extent = 100'000,
               .width = width,
               .long_list = Likelihood::possible,
               .works_in_place = true};
    const Choice choice = choose(Direction::scatter, f, laptop);
    EXPECT_EQ(choice.strategy, Strategy::direct);
    EXPECT_EQ(choice.owners, 2);
    EXPECT_TRUE(choice.has_runs);
    EXPECT_EQ(scatters(f, node), "binned");
    f.spread = 0.01;
    EXPECT_EQ(scatters(f, node), "direct");
    EXPECT_EQ(choose(Direction::scatter, f, node).owners, node.threads);
  }
}

TEST(Chooser, OwnersCountTheListsOfAMeshForAMean) {
  Features f{.element_bytes = 8,
             .count = 4 * million,
             .extent = million,
             .spread = 0.01,
             .reduce = Reduce::mean};
  for (const int64_t width : {1, 3}) {
    f.width = width;
    EXPECT_EQ(scatters(f, node), "direct");
    EXPECT_TRUE(choose(Direction::scatter, f, node).copies_rows);
  }
  f.width = 100;
  EXPECT_EQ(scatters(f), "wide");
  f.width = 1;
  f.spread = 1;
  EXPECT_EQ(scatters(f), "binned");
  f.extent = 100 * million;
  EXPECT_EQ(scatters(f), "scalar");
}

TEST(Chooser, ADominantKeyIsNoReasonToSortOnAFewThreads) {
  Features f{.count = 4 * million,
             .extent = 1000,
             .width = 3,
             .skew = Skew::dominant,
             .works_in_place = true};
  EXPECT_EQ(scatters(f), "direct");
  EXPECT_EQ(scatters(f, node), "narrow");
  f.width = 1;
  EXPECT_EQ(scatters(f), "binned");
  f.chunking = Chunking::free;
  EXPECT_EQ(scatters(f), "chunked");
}

TEST(Chooser, TheColumnsOfALayoutLeftArrayShareOnePassOverTheIndices) {
  Features f{.element_bytes = 8,
             .slices = 5,
             .count = 4 * million,
             .extent = million,
             .works_in_place = true};
  for (const double spread : {1.0, 0.01}) {
    f.spread = spread;
    for (const DeviceProfile& device : {laptop, node})
      EXPECT_EQ(choose(Direction::scatter, f, device).joint_slices, 5);
  }
}

TEST(Chooser, AStrategyWithNarrowKeysIsRefusedOnAHugeTable) {
  const Features f{.extent = int64_t{1} << 31, .works_in_place = true, .chunking = Chunking::free};
  for (const Strategy strategy : {Strategy::direct, Strategy::streamed, Strategy::chunked}) {
    EXPECT_TRUE(
        mentions(message_of([&] { choose(Direction::scatter, f, laptop, strategy); }), "31 bits"));
  }
}

TEST(Chooser, InterleavedSlicesAreStreamedInBandsThatFitInCache) {
  Features f{.slices = 700,
             .count = 5000,
             .extent = 2000,
             .packed_list = false,
             .band = 700,
             .index_per_slice = true};
  const Choice choice = choose(Direction::scatter, f, {.threads = 2});
  EXPECT_EQ(choice.strategy, Strategy::streamed);
  EXPECT_GE(choice.band, threshold::min_band);
  EXPECT_LE(choice.band * f.extent * f.accumulator_bytes(), DeviceProfile{}.private_cache_bytes);
  EXPECT_NE(scatters(f, node), "streamed");  // too few bands for its threads
  f.count = f.extent = million;
  EXPECT_NE(scatters(f), "streamed");
}

TEST(Chooser, AGpuRunsItsOwnKernelsForAStrategyOfCpus) {
  EXPECT_EQ(choose(Direction::scatter, {}, gpu, Strategy::binned).strategy, Strategy::team);
  EXPECT_THROW(choose(Direction::scatter, {.width = 20}, gpu, Strategy::binned), ArgumentError);
}

TEST(Chooser, SparseUpdatesAreInPlaceOnlyIfTheirListsAreShort) {
  Features sparse{.count = million,
                  .extent = 100 * million,
                  .width = 3,
                  .long_list = Likelihood::possible,
                  .works_in_place = true};
  EXPECT_EQ(scatters(sparse), "direct");
  EXPECT_FALSE(choose(Direction::scatter, sparse, laptop).has_runs);
  EXPECT_EQ(scatters(sparse, node), "narrow");
  sparse.long_list = Likelihood::likely;
  EXPECT_EQ(scatters(sparse), "narrow");
}

TEST(Chooser, ManySlicesAreUpdatedInPlace) {
  EXPECT_EQ(scatters({.slices = million,
                      .count = 6,
                      .extent = 10,
                      .index_per_slice = true,
                      .works_in_place = true},
                     node),
            "direct");
}

TEST(Chooser, APlanFoldsItsGroupsIfTheyAreLongAndTheirSourceStaysInCache) {
  Features f{.count = 8 * million, .extent = million, .planned = Planned::groups};
  EXPECT_EQ(scatters(f, node), "binned");
  f.spread = 0.05;
  EXPECT_EQ(scatters(f, node), "scalar");
  f.count = 7 * million;
  EXPECT_EQ(scatters(f, node), "binned");
  EXPECT_EQ(scatters({.count = 7 * million, .extent = million, .has_only_groups = true}), "scalar");
}

TEST(Chooser, APlanAssignsOnlyTheLastOfEachLongList) {
  Features f{
      .count = 8 * million, .extent = million, .planned = Planned::groups, .works_in_place = true};
  EXPECT_EQ(scatters(f), "direct");
  f.reduce = Reduce::assign;
  EXPECT_EQ(scatters(f), "scalar");
  f.count = 3 * million;
  EXPECT_EQ(scatters(f), "direct");
}

TEST(Chooser, GpusGetTeams) {
  EXPECT_EQ(gathers({.width = 64}, gpu), "team");
  EXPECT_EQ(scatters({.width = 64}, gpu), "team");
  EXPECT_EQ(policy_of(choose(Direction::scatter, {}, gpu)), "TeamPolicy");
}

TEST(Chooser, WordsAreAsWideAsAlignmentAllows) {
  const auto word = [](const Features& f) { return choose(Direction::gather, f, gpu).word_bytes; };
  EXPECT_EQ(word({.width = 64, .alignment = 256}), 16);
  EXPECT_EQ(word({.width = 64, .alignment = 8}), 8);
  EXPECT_EQ(word({.width = 64, .contiguous_rows = false, .alignment = 256}), 4);
}

TEST(Chooser, SmallCallsAreOneTask) {
  const Features small{.count = 256, .extent = 1000};
  EXPECT_GE(choose(Direction::gather, small, node).grain, small.count);
  EXPECT_EQ(choose(Direction::scatter, small, node).workers, 1);
}

TEST(Chooser, PositionsWidenBeforeTheyOverflow) {
  const auto is_wide = [](const Features& f) {
    return choose(Direction::scatter, f, laptop, Strategy::scalar).has_64_bit_positions;
  };
  EXPECT_FALSE(is_wide({.count = 4000 * million, .extent = 4000 * million}));
  EXPECT_TRUE(is_wide({.count = int64_t{1} << 32}));
  EXPECT_TRUE(is_wide({.extent = int64_t{1} << 32}));
}

TEST(Chooser, BinsStayWithinTheirLimits) {
  for (const DeviceProfile& device : {laptop, node}) {
    for (int64_t extent = 1; extent <= int64_t{1} << 28; extent *= 4) {
      const Choice choice = choose(Direction::scatter, {.count = million, .extent = extent}, device,
                                   Strategy::binned);
      EXPECT_LE(choice.bin_bits, 16);
      EXPECT_LE(divide_up(extent, int64_t{1} << choice.bin_bits), threshold::max_bins);
    }
  }
  EXPECT_TRUE(mentions(message_of([] {
                         choose(Direction::scatter, {.extent = (1 << 28) + 1}, laptop,
                                Strategy::binned);
                       }),
                       "too many elements"));
}

}  // namespace
}  // namespace strew::test
