// The operators in a program that has set up its threads and arithmetic in its own way.

#include <bit>
#include <cfenv>
#include <future>
#include <limits>
#ifdef __x86_64__
#include <pmmintrin.h>
#endif
#ifdef _OPENMP
#include <omp.h>
#endif

#include "tests/support/arrays.hpp"

namespace strew::test {
namespace {

class HostSettings : public testing::Test {
 protected:
  static constexpr int64_t count = 1 << 20;
  static constexpr int64_t slots = 1 << 10;

  void SetUp() override {
    if (on_gpu) GTEST_SKIP() << "the settings are those of the processor";
  }

  /// Sums `value` 1024 times into each slot, with each kind of kernel, and counts a mask.
  static std::vector<std::uint64_t> bits_of_sums(Context& context, double value) {
    std::vector<int> rows(count);
    for (int64_t i = 0; i < count; ++i) rows[i] = static_cast<int>(i * 7919 % slots);
    const Tensor index = upload(context, rows, {count});
    const Tensor src = upload(context, std::vector<double>(count, value), {count});
    std::vector<std::uint64_t> bits;
    for (const Strategy strategy : {Strategy::automatic, Strategy::scalar, Strategy::team}) {
      const Tensor sums = upload(context, std::vector<double>(slots), {slots});
      index_reduce(context, sums, 0, index, src, {.strategy = strategy});
      for (const auto word : download<std::uint64_t>(context, sums)) bits.push_back(word);
    }
    bits.push_back(std::bit_cast<std::uint64_t>(total(context, src)));
    bits.push_back(nonzero_shape(context, src)[0]);
    return bits;
  }

  Context context_;
};

TEST_F(HostSettings, AnotherRoundingModeChangesNoBitAndStays) {
  const auto expected = bits_of_sums(context_, 0.1);
  std::fesetround(FE_UPWARD);
  const auto got = bits_of_sums(context_, 0.1);
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_TRUE(got == expected);
}

TEST_F(HostSettings, TwoContextsScanAtOnce) {
  const auto scans_rightly = [](int64_t step) {
    Context context;
    std::vector<std::int8_t> mask(count);
    std::vector<int64_t> expected;
    for (int64_t i = 0; i < count; i += step) {
      mask[i] = 1;
      expected.push_back(i);
    }
    const Tensor input = upload(context, mask, {count});
    const Tensor found = upload(context, expected, {std::ssize(expected), 1});
    bool is_right = true;
    for (int round = 0; round < 10; ++round) {
      nonzero(context, found, input);
      is_right &= download<int64_t>(context, found) == expected;
    }
    return is_right;
  };
  auto elsewhere = std::async(std::launch::async, scans_rightly, 3);
  EXPECT_TRUE(scans_rightly(7));
  EXPECT_TRUE(elsewhere.get());
}

#ifdef __x86_64__
/// Sets the mode of the calling thread, and with OpenMP that of its team too.
void set_flushing(bool flushes) {
#ifdef _OPENMP
#pragma omp parallel
#endif
  {
    _MM_SET_FLUSH_ZERO_MODE(flushes ? _MM_FLUSH_ZERO_ON : _MM_FLUSH_ZERO_OFF);
    _MM_SET_DENORMALS_ZERO_MODE(flushes ? _MM_DENORMALS_ZERO_ON : _MM_DENORMALS_ZERO_OFF);
  }
}

TEST_F(HostSettings, SubnormalsAreKeptUnderFlushToZeroWhichStays) {
  set_flushing(true);
  const auto got = bits_of_sums(context_, std::numeric_limits<double>::denorm_min());
  int threads_that_keep = 0;
#ifdef _OPENMP
#pragma omp parallel reduction(+ : threads_that_keep)
#endif
  threads_that_keep += _MM_GET_FLUSH_ZERO_MODE() == _MM_FLUSH_ZERO_OFF ? 1 : 0;
  set_flushing(false);
  std::vector<std::uint64_t> expected(3 * slots, count / slots);
  expected.insert(expected.end(), {count, count});
  EXPECT_TRUE(got == expected);
  EXPECT_EQ(threads_that_keep, 0);
}
#endif

#ifdef _OPENMP
// With more threads than cores, either setting makes OpenMP start fewer than Kokkos asks for.
TEST_F(HostSettings, FewerThreadsThanKokkosCountsOnGiveTheSameBits) {
  const auto expected = bits_of_sums(context_, 0.1);
  omp_set_dynamic(1);
  EXPECT_TRUE(bits_of_sums(context_, 0.1) == expected);
  omp_set_dynamic(0);
  const int levels = omp_get_max_active_levels();
  omp_set_max_active_levels(0);
  EXPECT_TRUE(bits_of_sums(context_, 0.1) == expected);
  omp_set_max_active_levels(levels);
}
#endif

}  // namespace
}  // namespace strew::test
