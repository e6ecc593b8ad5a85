// Exact sums inside a user's kernel. This file is compiled with contraction on.

#include <cfenv>

#include "tests/kokkos/accumulating.hpp"

namespace strew::test::accumulating {

template <class T>
void accumulate_hard_values(Context& context, double resolution, int range_bits = 96) {
  const auto hard = hard_lists<T>();
  for (int seed = 0; seed < HardValues<T>::kinds; ++seed) {
    SCOPED_TRACE(text("seed ", seed, ", resolution ", std::hexfloat, resolution));
    HardValues<T> draw(seed);
    std::vector<T> own(seed % 2 == 1 ? hard.size() + 2 : 300, -T{0});
    const Line<T> view = line_of(own);
    const Accumulator sums(context, view, {range_bits, resolution * 1.9});
    for (int round = 0; round < 2; ++round) {
      Items<T> items;
      for (std::size_t cell = 0; cell < hard.size(); ++cell) {
        for (const double item : hard[cell]) items.give(cell, item);
      }
      for (int i = 0; i < (resolution == 0 ? 10'000 : 3000); ++i)
        items.give(draw.between(hard.size(), own.size() - 2), draw());
      items.check(context, sums, view, resolution);
    }
  }
}

TEST(Accumulator, SumsHardValues) {
  Context context;
  for (const int range_bits : {96, 2100}) {
    accumulate_hard_values<double>(context, 0, range_bits);
    accumulate_hard_values<float>(context, 0, range_bits);
  }
}

TEST(Accumulator, RoundsHardValuesToAnyResolution) {
  Context context;
  for (const double resolution : {0x1p-1060, 0x1p-61, 0x1p-50, 0x1p-26, 2.0, 0x1p1023})
    accumulate_hard_values<double>(context, resolution);
  for (const double resolution : {0x1p-200, 0x1p-140, 0x1p-50, 0x1p-12, 0x1p127})
    accumulate_hard_values<float>(context, resolution);
}

TEST(Accumulator, CountsThatOverflowLoseNothing) {
  Context context;
  HardValues<double> draw(1);
  const Line<double> view("view", 3);
  const Accumulator sums(context, view, {.resolution = 0x1p-49});
  Items<double> items;
  for (int i = 0; i < 120'000; ++i) items.give(i % 3, draw() * (i % 3 == 0 || i % 6 == 1 ? 1 : -1));
  items.check(context, sums, view, 0x1p-49);
}

TEST(Accumulator, RefusesAResolutionThatIsNoSize) {
  Context context;
  const Line<double> view("view", 1);
  for (const double resolution : {-1.0, double{NAN}, double{INFINITY}}) {
    EXPECT_TRUE(
        mentions(message_of([&] { Accumulator(context, view, {.resolution = resolution}); }),
                 "the resolution is"));
  }
}

/// Sparse, sorted and scattered items take different paths, and each round inherits memory.
TEST(Accumulator, SumsAnyPatternAfterAnyOther) {
  Context context;
  constexpr int count = 30'000;
  HardValues<double> draw(2);
  for (const double resolution : {0.0, 0x1p-40}) {
    const Line<double> view("view", count);
    const Accumulator sums(context, view, {.resolution = resolution});
    for (int round = 0; round < 8; ++round) {
      SCOPED_TRACE(round);
      const int size = std::array{40, 2000, 40'000}[round % 3];
      const int reach = std::array{count, 50, count, 3000}[round % 4];
      Items<double> items;
      for (int i = 0; i < size; ++i) {
        const int front = (round % 2 == 0 ? i : size - i) * (count / 10) / size * 9;
        items.give((front + draw.between(0, reach - 1)) % count, draw());
      }
      items.check(context, sums, view, resolution);
    }
  }
}

/// More cells than a GPU's pool has long sums, and most of them with more bits than their levels.
template <class T>
void accumulate_wide_weights(Context& context, double decades) {
  constexpr int count = 6000;
  HardValues<double> draw(0);
  Items<T> items;
  for (int i = 0; i < 12 * count; ++i) {
    const double shape = std::pow(draw() * draw() * draw(), 5);
    const double from_centre = 12.0 * (i % count) / count;
    items.give(i % count, shape * std::pow(10, -decades * std::abs(draw())) *
                              std::exp(-from_centre * from_centre / (sizeof(T) == 4 ? 20 : 1)));
  }
  const Line<T> view("view", count);
  items.check(context, Accumulator(context, view), view);
}

TEST(Accumulator, NoOrdinaryDataIsRefusedForItsRange) {
  Context context;
  accumulate_wide_weights<double>(context, 20);
  accumulate_wide_weights<double>(context, 150);
  accumulate_wide_weights<float>(context, 20);
}

TEST(Accumulator, WhatCellsHaveDroppedIsNeverGuessed) {
  Context context;
  constexpr int count = 3000;
  Items<double> items;
  for (const int sign : {1, -1}) {
    for (int i = 0; i < 9 * count; ++i) {
      if (sign > 0 || i < 8 * count)
        items.give(i % count, std::scalbn(sign * 0.1, -80 * (i / count)));
    }
  }
  const Line<double> view("view", count);
  const Accumulator sums(context, view);
  if (has_shared_cells(context)) {
    // One sign after the other, or the items might cancel before any is dropped.
    for (const int sign : {1, -1}) {
      std::vector<double> values = items.values;
      for (double& value : values) value = value * sign > 0 ? value : 0;
      add_all(sums, items.cells, values);
    }
    EXPECT_TRUE(
        mentions(message_of<ResourceError>([&] { sums.contribute(context); }), "range_bits"));
    EXPECT_EQ(download<double>(context, view), std::vector<double>(count));
    Items<double>{{0, 1}, {1e-60, 1e60}}.check(context, sums, view);
  } else {
    items.check(context, sums, view);
  }
  for (const int range_bits : {700, 2100})
    items.check(context, Accumulator(context, view, {.range_bits = range_bits}), view);
}

template <class T>
void add_products(const Accumulator<T, 1>& sums, const Line<T>& factors) {
  Kokkos::parallel_for(
      Policy(0, factors.size()),
      KOKKOS_LAMBDA(int i) { sums.access()(i % 50) += factors(i) * T(0.3); });
}

template <class T>
void accumulate_products(Context& context, double resolution) {
  HardValues<T> draw(0);
  std::vector<T> factors(20'000);
  std::vector<std::vector<double>> lists(50);
  for (std::size_t i = 0; i < factors.size(); ++i) {
    const volatile T product = (factors[i] = draw()) * T(0.3);
    append_rounded(lists[i % 50], product, resolution);
  }
  const Line<T> view("view", 50);
  const Accumulator sums(context, view, {.resolution = resolution});
  const Line<T> placed = line_of(factors);
  add_products(sums, placed);
  sums.contribute(context);
  for (std::size_t i = 0; const T sum : download<T>(context, view))
    EXPECT_EQ(sum, true_sum<T>(lists[i++]));
}

TEST(Accumulator, FusedMultiplyAddsDoNoHarm) {
  Context context;
  for (const double resolution : {0.0, 0x1p-51}) accumulate_products<double>(context, resolution);
  for (const double resolution : {0.0, 0x1p-24}) accumulate_products<float>(context, resolution);
}

TEST(Accumulator, ContributesToAnotherViewOfAnyLayout) {
  Context context;
  const Line<double> first = line_of<double>({1, 2, 3});
  const Kokkos::View<double**, Kokkos::LayoutRight, ExecutionSpace> table("table", 3, 2);
  const Accumulator sums(context, first);
  add_all<double>(sums, {0, 2, 2, 2}, {5, 1e30, 1, -1e30});
  EXPECT_TRUE(mentions(message_of([&] { sums.contribute(context, Line<double>("short", 2)); }),
                       "has shape"));
  sums.contribute(context, Kokkos::subview(table, Kokkos::ALL, 1));
  sums.contribute(context);
  EXPECT_TRUE(holds(table, {0, 5, 0, 0, 0, 1}));
  EXPECT_TRUE(holds(first, {1, 2, 3}));
}

/// Each of the particles adds to a few elements, through two accesses that are alive together.
template <class View>
void deposit(const Accumulator<double, 3>& sums, const View& view, int particles) {
  const int nx = view.extent_int(0);
  const int ny = view.extent_int(1);
  const int nz = view.extent_int(2);
  Kokkos::parallel_for(
      Policy(0, particles), KOKKOS_LAMBDA(int p) {
        auto cell = sums.access();
        cell(p % nx, p % ny, p % nz) += 0.1 * p;
        const auto again = sums.access();
        for (int k = 0; k < p % 40; ++k) again(p % nx, 1, k % nz) -= 0.3 * k;
        cell(0, p % ny, 0) += 1e10;
      });
}

TEST(Accumulator, ServesAnyLayoutAndLeavesTheRestAlone) {
  Context context;
  constexpr int particles = 2000;
  std::vector<std::vector<double>> lists(std::size_t{5} * 3 * 7, {2.0});
  for (int p = 0; p < particles; ++p) {
    lists[(p % 5 * 3 + p % 3) * 7 + p % 7].push_back(0.1 * p);
    for (int k = 0; k < p % 40; ++k) lists[(p % 5 * 3 + 1) * 7 + k % 7].push_back(-(0.3 * k));
    lists[p % 3 * 7L].push_back(1e10);
  }
  Values expected;
  for (const auto& list : lists) expected.emplace_back(true_sum<double>(list));

  const auto check = [&](const auto& view) {
    Kokkos::deep_copy(view, 2.0);
    Accumulator<double, 3> sums;
    sums = Accumulator(context, view);
    deposit(sums, view, particles);
    sums.contribute(context);
    sums.contribute(context);
    EXPECT_TRUE(holds(view, expected));
    const Kokkos::View<double***, Kokkos::LayoutRight, ExecutionSpace> other("other", 5, 3, 7);
    Kokkos::deep_copy(other, 2.0);
    deposit(sums, view, particles);
    sums.contribute(context, other);
    EXPECT_TRUE(holds(other, expected));
  };
  check(Kokkos::View<double***, Kokkos::LayoutLeft, ExecutionSpace>("left", 5, 3, 7));
  check(Kokkos::View<double***, Kokkos::LayoutRight, ExecutionSpace>("right", 5, 3, 7));
  const Kokkos::View<double****, Kokkos::LayoutLeft, ExecutionSpace> whole("whole", 2, 7, 3, 7);
  check(Kokkos::subview(whole, 1, std::pair(1, 6), Kokkos::ALL, Kokkos::ALL));
  for (std::size_t i = 0; const auto number : numbers_of(whole)) {
    const std::size_t row = i++ / 21;
    EXPECT_EQ(number != 0, row > 7 && row < 13) << i;
  }
}

void add_ones(const Accumulator<float, 0>& sums, int count) {
  Kokkos::parallel_for(
      Policy(0, count), KOKKOS_LAMBDA(int) { sums.access()() += 1; });
}

TEST(Accumulator, ServesAScalarAndAnEmptyView) {
  Context context;
  const Kokkos::View<float, ExecutionSpace> scalar("scalar");
  Kokkos::deep_copy(scalar, 0x1p24F);
  const Accumulator sums(context, scalar);
  add_ones(sums, 7);
  sums.reset(context);
  add_ones(sums, 100'000);
  sums.contribute(context);
  EXPECT_TRUE(holds(scalar, {0x1p24 + 100'000}));
  EXPECT_NO_THROW(Accumulator(context, Line<double>("empty", 0)).contribute(context));
  EXPECT_THROW((Accumulator<double, 1>().contribute(context)), ArgumentError);
}

template <class Reducer>
void reduce_products(const Line<double>& a, Reducer&& reducer) {
  Kokkos::parallel_reduce(
      Policy(0, a.size()), KOKKOS_LAMBDA(int i, ExactSum<double>& sum) { sum += a(i) * 0.1; },
      reducer);
}

TEST(Accumulator, AReductionFormsOneSum) {
  HardValues<double> draw(2);
  std::vector<double> values(20'000);
  std::vector<double> products;
  products.reserve(values.size());
  for (double& value : values) products.push_back((value = draw()) * 0.1);
  ExactSum<double> plain = 5;
  ExactSum<double> by_reducer = 5;
  reduce_products(line_of(values), plain);
  reduce_products(line_of(values), Kokkos::Sum<ExactSum<double>>(by_reducer));
  EXPECT_EQ(plain.value(), true_sum<double>(products));
  EXPECT_EQ(by_reducer.value(), plain.value());
}

#if !STREW_GPU_COMPILER
TEST(Accumulator, ItemsRoundToNearestInAnyRoundingMode) {
  if (on_gpu) GTEST_SKIP() << "a GPU has one mode";
  Context context;
  const Line<double> view("view", 2);
  const Accumulator sums(context, view, {.resolution = 1});
  std::fesetround(FE_UPWARD);
  for (int i = 0; i < 2000; ++i) sums.access()(i % 2) += i % 2 == 0 ? 2.5 : 0.25;
  std::fesetround(FE_TONEAREST);
  sums.contribute(context);
  EXPECT_TRUE(holds(view, {2000, 0}));
}

TEST(Accumulator, AWordThatWrapsPassesOnItsCarry) {
  int64_t word = INT64_MAX - 1;
  EXPECT_EQ(add_and_find_carry(&word, 1), 0);
  EXPECT_EQ(add_and_find_carry(&word, 3), 1);
  EXPECT_EQ(word, INT64_MIN + 2);
  EXPECT_EQ(add_and_find_carry(&word, -3), -1);
}
#endif

}  // namespace strew::test::accumulating
