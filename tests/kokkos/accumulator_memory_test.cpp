// What an Accumulator holds, and gives back.

#include <sys/resource.h>
#include <unistd.h>
#include <fstream>
#include <thread>

#include "tests/kokkos/accumulating.hpp"

namespace strew::test::accumulating {

TEST(Accumulator, SharedCellsHaveAFixedSize) {
  Context context;
  if (!has_shared_cells(context)) GTEST_SKIP() << "for a GPU";
  constexpr int64_t count = 1 << 20;
  constexpr int64_t side_path = 10 * count + (600 << 10);
  EXPECT_LE(Accumulator(context, Line<double>("view", count)).bytes(), 32 * count + side_path);
  EXPECT_LE(Accumulator(context, Line<float>("view", count)).bytes(), 16 * count + side_path);
}

#if !STREW_GPU_COMPILER
/// These tests add on the calling thread.
class AccumulatorMemory : public testing::Test {
 protected:
  void SetUp() override {
    if (has_shared_cells(context_)) GTEST_SKIP() << "for a CPU";
  }

  Context context_;
};

TEST_F(AccumulatorMemory, IsBoundedForAnyValuesAndGivenBack) {
  constexpr int count = 5000;
  const Line<double> view("view", count);
  const Accumulator sums(context_, view);
  for (int i = 0; i < 100 * count; ++i)
    sums.access()(i % count) += std::scalbn(0.1, -1000 + 20 * (i / count));
  EXPECT_GT(sums.bytes(), 200 * count);
  EXPECT_LT(sums.bytes(), (56 + 280) * count + 200'000);
  sums.contribute(context_);
  EXPECT_LT(sums.bytes(), 56 * count + 50'000);
  for (int i = 0; i < 1000; ++i) sums.access()(i % 10) += 1;
  sums.contribute(context_);
  EXPECT_LT(sums.bytes(), 25'000);
}

TEST_F(AccumulatorMemory, FollowsTheItemsIfTheyAreFew) {
  constexpr int count = 10'000'000;
  constexpr int items = 10'000;
  const Line<float> view("view", count);
  for (const double resolution : {0.0, 0.5}) {
    const Accumulator sums(context_, view, {.resolution = resolution});
    for (int i = 0; i < items; ++i) sums.access()(i * 7919L % items * (count / items)) += 1;
    sums.contribute(context_);
    EXPECT_LT(sums.bytes(), 300 * items);
  }
  for (int i = 0; i < count; i += count / items) ASSERT_EQ(view(i), 2) << i;
}

TEST_F(AccumulatorMemory, AResolutionTakesOneCopyAndGivesItBack) {
  constexpr int count = 100'000;
  const Line<double> view("view", count);
  const Accumulator sums(context_, view, {.resolution = 0x1p-30});
  for (int i = 0; i < 2 * count; ++i)
    sums.access()(i * 7919L % count) += std::scalbn(0.1, -(i % 99));
  sums.contribute(context_);
  EXPECT_LT(sums.bytes(), 9 * count);
  for (int i = 0; i < 1000; ++i) sums.access()(i % 10) += 1;
  sums.contribute(context_);
  EXPECT_LT(sums.bytes(), count / 4);
}

#ifndef STREW_SANITIZED
TEST_F(AccumulatorMemory, IsFreedAfterRunningOut) {
  constexpr int count = 40'000'000;
  const Line<float> view(Kokkos::view_alloc(Kokkos::WithoutInitializing, "view"), count);
  view(0) = 3;
  const Accumulator sums(context_, view);
  rlimit before{};
  getrlimit(RLIMIT_AS, &before);
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlimit tight{pages * getpagesize() + (8 << 20), before.rlim_max};
  setrlimit(RLIMIT_AS, &tight);
  rlimit in_force{};
  getrlimit(RLIMIT_AS, &in_force);
  if (in_force.rlim_cur != tight.rlim_cur) GTEST_SKIP() << "an emulator ignores the limit";
  for (int i = 0; i < count; i += 8) sums.access()(i) += 1;
  setrlimit(RLIMIT_AS, &before);
  EXPECT_TRUE(
      mentions(message_of<ResourceError>([&] { sums.contribute(context_); }), "out of memory"));
  EXPECT_LT(sums.bytes(), 20'000);
  sums.access()(0) += 1;
  sums.contribute(context_);
  EXPECT_EQ(view(0), 4);
}
#endif

TEST(Accumulator, SortedParticlesOnManyThreadsTakeLessMemoryThanCopies) {
  constexpr int threads = 64;
  Context context;
  if (Runtime::of(context).device.is_gpu) return;
  for (const int side : {16, 64}) {
    const Kokkos::View<double***, Kokkos::LayoutLeft, ExecutionSpace> grid("grid", side, side,
                                                                           side);
    const Accumulator sums(context, grid);
    const int cells = side * side * side;
    std::atomic<int> done = 0;
    std::vector<std::thread> all;
    all.reserve(threads);
    for (int thread = 0; thread < threads; ++thread) {
      all.emplace_back([&, thread] {
        for (int p = thread * cells / threads; p < (thread + 1) * cells / threads; ++p) {
          auto cell = sums.access();
          for (int corner = 0; corner < 8; ++corner) {
            cell((p + corner % 2) % side, (p / side + corner / 2 % 2) % side,
                 (p / side / side + corner / 4) % side) += 0.125;
          }
        }
        // A thread that ended would leave its sums to the next.
        for (++done; done < threads;) std::this_thread::sleep_for(std::chrono::milliseconds(1));
      });
    }
    for (std::thread& thread : all) thread.join();
    sums.contribute(context);
    EXPECT_EQ(download<double>(context, grid), std::vector<double>(cells, 1));
    EXPECT_LT(sums.bytes(), bytes_of<double> * threads * cells / (side == 16 ? 1 : 8));
  }
}
#endif

}  // namespace strew::test::accumulating
