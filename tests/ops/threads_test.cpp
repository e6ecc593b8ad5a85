// Two threads, each with a context of its own, that share plans. `.ci/run threads` runs this under
// ThreadSanitizer.

#include <future>

#include "tests/support/arrays.hpp"

namespace strew::test {
namespace {

class SharedPlans : public testing::Test {
 protected:
  static constexpr int64_t count = 40'000;
  static constexpr int64_t extent = 4'000;

  static Tensor ones(Context& context, int64_t rows, int64_t width) {
    return upload(context, std::vector<float>(rows * width, 1), {rows, width});
  }

  /// An index in which a third of the entries name one row, whose list has many runs.
  static Tensor skewed_index(Context& context) {
    std::vector<int> rows(count);
    for (int64_t i = 0; i < count; ++i)
      rows[i] = static_cast<int>(i % 3 == 0 ? 7 : i * 7919 % extent);
    return upload(context, rows, {count});
  }

  /// The results of every kind of plan, and of an unplanned call, end to end.
  std::vector<float> apply_plans(Context& context) const {
    std::vector<float> results;
    const auto keep = [&](const Tensor& result) {
      const auto values = download<float>(context, result);
      results.insert(results.end(), values.begin(), values.end());
    };
    for (const int64_t width : {1, 3}) {
      const Tensor table = ones(context, extent, width);
      const Tensor other = ones(context, extent, width);
      const Tensor rows = ones(context, count, width);
      const Tensor bags = ones(context, 2, width);
      plan_.reduce(context, table, rows);
      plan_.reduce(context, table, rows, {.strategy = Strategy::team});
      index_reduce(context, table, 0, index_, rows);
      edges_.reduce(context, other, table, {.reduce = Reduce::mean});
      plan_.gather(context, rows, other);
      plan_.reduce_backward(context, {.src = rows}, table, rows, other, {.reduce = Reduce::amax});
      bags_.reduce(context, bags, table);
      if (width == 1) flat_.gather_backward(context, table, restrided(rows, {count}, {1}));
      for (const Tensor& result : {table, other, rows, bags}) keep(result);
    }
    return results;
  }

  Context first_;
  Tensor index_ = skewed_index(first_);
  Plan plan_{first_, index_, extent};
  IndexPlan flat_ = IndexPlan::for_take(first_, ones(first_, extent, 1), index_);
  BagPlan bags_{first_, index_, extent, longs({0, 5, count})};
  EdgePlan edges_{first_, index_, extent, index_, extent};
};

TEST_F(SharedPlans, TwoContextsGetTheBitsOfOne) {
  const std::vector<float> expected = apply_plans(first_);
  Context second;
  auto elsewhere = std::async(std::launch::async, [&] { return apply_plans(second); });
  for (int round = 0; round < 3; ++round) EXPECT_TRUE(apply_plans(first_) == expected);
  EXPECT_TRUE(elsewhere.get() == expected);
}

TEST(CallingThread, ItsContextGetsTheBitsOfAnyOther) {
  constexpr int64_t count = 100'000;
  std::vector<int> rows(count);
  std::vector<float> values(count);
  for (int64_t i = 0; i < count; ++i) {
    rows[i] = static_cast<int>(i * i % 7);
    values[i] = 1.0F / static_cast<float>(i + 1);
  }
  const auto sums_on = [&](Context context) {
    const Tensor sums = upload(context, std::vector<float>(7), {7});
    const Tensor index = upload(context, rows, {count});
    const Tensor src = upload(context, values, {count});
    index_reduce(context, sums, 0, index, src);
    Plan(context, index, 7).reduce(context, sums, src);
    return download<float>(context, sums);
  };
  EXPECT_EQ(sums_on(Context::on_calling_thread()), sums_on(Context()));
  EXPECT_THROW((void)Context::on_calling_thread().execution_space(), Error);
}

// The sanitizer's control: sharing a context is a data race, which it must report.
TEST_F(SharedPlans, DISABLED_TwoThreadsOnOneContextRace) {
  auto elsewhere = std::async(std::launch::async, [&] { return apply_plans(first_); });
  const std::vector<float> here = apply_plans(first_);  // before get(), which waits
  EXPECT_TRUE(here == elsewhere.get());
}

}  // namespace
}  // namespace strew::test
