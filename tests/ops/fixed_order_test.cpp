// Both forms of fixed_order.hpp against the rule as docs/reproducibility.md states it.

#include "ops/kernels/common/fixed_order.hpp"

#include <numeric>

#include "ops/kernels/group/runs.hpp"
#include "tests/support/arrays.hpp"

namespace strew::test {
namespace {

/// Neither associative nor commutative, so any other order or bracketing shows.
struct Mix {
  static std::uint64_t identity() { return 0; }
  static std::uint64_t combine(std::uint64_t a, std::uint64_t b) {
    return (a ^ a >> 29) * 0x9e3779b97f4a7c15 + b;
  }
};
using Hashes = std::vector<std::uint64_t>;

Hashes results_of_runs(const Hashes& items) {
  Hashes results;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i % 256 == 0) {
      results.push_back(items[i]);
    } else {
      results.back() = Mix::combine(results.back(), items[i]);
    }
  }
  return results;
}

TEST(FixedOrder, StoredAndStreamedRunsFollowTheRule) {
  for (const int64_t runs :
       {1, 2, 255, 256, 257, 512, 513, 65'535, 65'536, 65'537, 65'793, 131'073}) {
    Hashes results(runs);
    std::iota(results.begin(), results.end(), 1);
    Hashes expected = results;
    while (expected.size() > 1) expected = results_of_runs(expected);

    for (const int64_t in_last_run : {1, 256}) {
      const int64_t length = (runs - 1) * 256 + in_last_run;
      SCOPED_TRACE(text(length, " items"));
      Hashes stored = results;
      join_partials(stored.data(), length, 1, {0, 1}, Mix::combine);
      EXPECT_EQ(stored[0], expected[0]);

      fixed_order::OpenRuns<Mix, std::uint32_t> open{};
      for (int64_t run = 0; run < length / 256; ++run) open.carry(results[run], (run + 1) * 256);
      EXPECT_EQ(open.total(in_last_run < 256 ? results.back() : 99, length), expected[0]);
    }
  }
}

TEST(FixedOrder, LoadingInBatchesChangesNothing) {
  const auto item = [](int64_t i) { return static_cast<std::uint64_t>(i); };
  for (int64_t last = 4; last < 30; ++last) {
    EXPECT_EQ(fixed_order::fold_run<8>({3, last}, item, Mix::combine),
              fixed_order::fold_run<1>({3, last}, item, Mix::combine));
  }
}

}  // namespace
}  // namespace strew::test
