// No misuse of an Accumulator loses a sum silently.

#include "tests/kokkos/accumulating.hpp"

namespace strew::test::accumulating {

template <class Index>
void add_after_many(const Accumulator<double, 1>& sums, Index index) {
  Kokkos::parallel_for(
      Policy(0, 1), KOKKOS_LAMBDA(int) {
        for (int i = 0; i < 1000; ++i) sums.access()(i % 2) += 1;
        sums.access()(index) += 1;
      });
}

template <class Index>
void add_at(const Accumulator<double, 2>& sums, Index row, Index column) {
  Kokkos::parallel_for(
      Policy(0, 1), KOKKOS_LAMBDA(int) { sums.access()(row, column) += 1; });
}

TEST(Accumulator, AnIndexOutsideTheViewLeavesItAlone) {
  Context context;
  const Line<double> line = line_of<double>({1, 2});
  const Kokkos::View<double**, Kokkos::LayoutRight, ExecutionSpace> table("table", 16, 16);
  for (const double resolution : {0.0, 0.5}) {
    const Accumulator of_line(context, line, {.resolution = resolution});
    const Accumulator of_table(context, table, {.resolution = resolution});
    const auto expect_refused = [&](const auto& sums) {
      EXPECT_TRUE(
          mentions(message_of<IndexError>([&] { sums.contribute(context); }), "outside the View"));
    };
    // The least value is what a NaN is cast to.
    for (const int64_t index :
         {int64_t{-1}, int64_t{16}, int64_t{1} << 32, int64_t{1} << 60, INT64_MIN}) {
      SCOPED_TRACE(index);
      add_after_many(of_line, index);
      expect_refused(of_line);
      add_at<int64_t>(of_table, index, 0);
      expect_refused(of_table);
    }
    add_after_many(of_line, INT32_MIN);
    expect_refused(of_line);
    add_at(of_table, INT32_MIN, 0);
    expect_refused(of_table);
    of_line.contribute(context);
  }
  EXPECT_TRUE(holds(line, {1, 2}));
  EXPECT_TRUE(holds(table, Values(256, 0)));
}

TEST(Accumulator, OneWithoutAViewTakesAnAccessButGivesNoSums) {
  Context context;
  const Accumulator<double, 1> sums;
  add_after_many(sums, 0);
  EXPECT_TRUE(mentions(message_of([&] { sums.contribute(context); }), "has no View"));
}

TEST(Accumulator, KeepsItsSumsIfItsViewWasResized) {
  Context context;
  Line<double> view = line_of<double>({1, 2});
  const Accumulator sums(context, view);
  const Accumulator others(context, Kokkos::subview(view, std::pair(1, 2)));
  view = line_of<double>({1, 2, 0});  // as Kokkos::resize does
  add_all<double>(sums, {1}, {5});
  EXPECT_TRUE(mentions(message_of([&] { sums.contribute(context); }), "Kokkos::resize"));
  sums.contribute(context, Kokkos::subview(view, std::pair(0, 2)));
  EXPECT_TRUE(holds(view, {1, 7, 0}));
}

TEST(Accumulator, ItemsThatWereNeverContributedAreReportedAndAdded) {
  Context context;
  const Line<double> view("view", 2);
  const auto complaint_after = [&](const auto& target, const auto& then) {
    testing::internal::CaptureStderr();
    try {
      const Accumulator sums(context, target, {.resolution = 0.5});
      add_after_many(sums, 0);
      then(sums);
    } catch (const std::domain_error&) {
    }
    return testing::internal::GetCapturedStderr();
  };
  const auto forget = [](const auto& /*sums*/) {};
  EXPECT_TRUE(mentions(complaint_after(view, forget), "reach the View only now"));
  EXPECT_TRUE(holds(view, {501, 500}));
  // Its memory might be gone.
  EXPECT_TRUE(mentions(complaint_after(Line<double>(view.data(), 2), forget), "are lost"));
  EXPECT_EQ(complaint_after(view, [&](const auto& sums) { sums.reset(context); }), "");
  EXPECT_EQ(complaint_after(view, [](const auto&) { throw std::domain_error(""); }), "");
  EXPECT_TRUE(holds(view, {501, 500}));
  EXPECT_EQ(complaint_after(view, [&](const auto& sums) { sums.contribute(context); }), "");
}

#if !STREW_GPU_COMPILER
TEST(Accumulator, RefusesToLoseWhatALiveAccessHasAdded) {
  if (on_gpu) GTEST_SKIP() << "a GPU's cells take each item at once";
  Context context;
  const Line<double> view("view", 1);
  const Accumulator sums(context, view);
  {
    auto cell = sums.access();
    for (int i = 0; i < 1000; ++i) cell(0) += 1;
    EXPECT_TRUE(mentions(message_of([&] { sums.contribute(context); }), "still alive"));
    EXPECT_THROW(sums.reset(context), ArgumentError);
  }
  sums.contribute(context);
  EXPECT_EQ(view(0), 1000);
}
#endif

}  // namespace strew::test::accumulating
