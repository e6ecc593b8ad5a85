// strew's ScatterView must do what Kokkos' does, but exactly.

#include "strew/scatter_view.hpp"

#include "tests/kokkos/accumulating.hpp"

namespace strew::test::accumulating {

template <class T>
using Table = Kokkos::View<T* [2], Kokkos::LayoutRight, ExecutionSpace>;

template <class Sums>
struct AddInEveryWay {
  Sums sums;

  KOKKOS_FUNCTION void operator()(int i) const {
    auto cell = sums.template access<ScatterAtomic>();
    cell(i % 3, 0) += 5;
    cell(i % 3, 1) -= 2;
    cell(0, 0)++;
    --cell(2, 1);
    cell(1, i % 2).update(3);
    auto&& element = sums.access()(0, 1);
    element += 4;
  }
};

/// The tables after each of the ways in which programs use a ScatterView.
template <template <class...> class Scatter, class T, class Duplication>
std::vector<std::vector<T>> history(Context& context) {
  using Sums =
      Scatter<T* [2], Kokkos::LayoutRight, ExecutionSpace, ScatterSum, Duplication, ScatterAtomic>;
  // Kokkos adds nothing from a ScatterView that is not duplicated to another View than its own.
  constexpr bool is_duplicated = std::is_same_v<Duplication, ScatterDuplicated>;
  Table<T> own("own", 3);
  Table<T> other("other", 3);
  std::vector<std::vector<T>> seen;
  const auto add = [](const Sums& sums) {
    Kokkos::parallel_for(Policy(0, 600), AddInEveryWay<Sums>{sums});
  };
  const auto look = [&] {
    for (const Table<T>& table : {own, other}) seen.push_back(download<T>(context, table));
  };
  Kokkos::deep_copy(own, 7);
  Sums sums;
  EXPECT_FALSE(sums.is_allocated());
  sums = Sums(own);
  EXPECT_TRUE(sums.is_allocated());
  for (int step = 0; step < 7; ++step) {
    if (step != 1) add(sums);
    contribute(step == 3 && is_duplicated ? other : own, sums);
    look();
    if (step == 4) sums.reset_except(own);
    if (step == 5) sums.reset(ExecutionSpace());
  }
  sums = {};
  if (!is_duplicated) return seen;

  Sums named("named", 3);
  add(named);
  add(named);
  named.contribute_into(ExecutionSpace(), own);
  named.contribute_into(other);
  look();
  named.reset_except(own);
  add(named);
  contribute(other, named);
  const Sums placed(Kokkos::view_alloc(ExecutionSpace(), "placed"), 3);
  add(placed);
  contribute(own, placed);
  look();
  return seen;
}

template <class... Parameters>
using Theirs = Kokkos::Experimental::ScatterView<Parameters...>;
template <class... Parameters>
using Ours = ScatterView<Parameters...>;

template <class Duplication>
void compare_with_kokkos() {
  Context context;
  const auto expected = history<Theirs, long, Duplication>(context);
  EXPECT_EQ((history<Ours, long, Duplication>(context)), expected);
  const auto got = history<Ours, float, Duplication>(context);
  ASSERT_EQ(got.size(), expected.size());
  for (std::size_t i = 0; i < got.size(); ++i)
    EXPECT_EQ(got[i], std::vector<float>(expected[i].begin(), expected[i].end())) << i;
}

TEST(ScatterView, DoesWhatKokkosDoesUnderEachTag) {
  compare_with_kokkos<ScatterNonDuplicated>();
  // On a GPU, Kokkos' own copies would be one for each of its threads.
  compare_with_kokkos<std::conditional_t<on_gpu, ScatterNonDuplicated, ScatterDuplicated>>();
}

#ifndef KOKKOS_ENABLE_STAND_IN
template <template <class...> class Scatter, class... Parameters>
std::tuple<Parameters...>* parameters_of(const Scatter<Parameters...>&);

static_assert(
    std::is_same_v<decltype(parameters_of(ScatterView<double**>())),
                   decltype(parameters_of(Kokkos::Experimental::ScatterView<double**>()))>);
static_assert(
    std::is_same_v<decltype(parameters_of(
                       create_scatter_view<ScatterSum, ScatterNonDuplicated>(Line<float>()))),
                   decltype(parameters_of(Kokkos::Experimental::create_scatter_view<
                                          ScatterSum, ScatterNonDuplicated>(Line<float>())))>);
#endif

TEST(ScatterView, SumsExactlyHoweverItWasMade) {
  const Line<double> view("view", 2);
  const auto expect_sum = [&](const auto& sums, double expected) {
    Kokkos::deep_copy(view, 0);
    add_all<double>(sums, {1, 1, 1, 1}, {1e30, 0.3, -1e30, 1});
    strew::contribute(view, sums);
    EXPECT_TRUE(holds(view, {0, expected}));
  };
  expect_sum(strew::create_scatter_view(view), 1.3);
  expect_sum(strew::create_scatter_view(ScatterSum(), view), 1.3);
  expect_sum(strew::create_scatter_view(ScatterSum(), ScatterDuplicated(), ScatterAtomic(), view),
             1.3);
  expect_sum(
      strew::create_scatter_view<ScatterSum, ScatterNonDuplicated>(view, {.resolution = 0.25}),
      1.25);
  using Declared = ScatterView<double*, Line<double>::array_layout, ExecutionSpace>;
  const Declared converted = strew::create_scatter_view(view, {.resolution = 0.5});
  expect_sum(converted, 1.5);
  expect_sum(strew::create_scatter_view<ScatterSum, ScatterNonDuplicated>(Line<double>("other", 2)),
             1.3);
  expect_sum(Declared({.resolution = 1}, "named", 2), 1);
}

TEST(ScatterView, SkippingContributeIsAnError) {
  const Line<double> view("view", 1);
  const auto make = [&] {
    return strew::create_scatter_view<ScatterSum, ScatterNonDuplicated>(view);
  };
  auto sums = make();
  add_all<double>(sums, {0}, {1});
  EXPECT_TRUE(mentions(message_of([&] { sums = make(); }), "needs contribute"));
  sums.reset();
  add_all<double>(sums, {0}, {2});
  EXPECT_TRUE(mentions(message_of([&] { sums.reset_except(view); }), "needs contribute"));
  const Line<double> other("other", 1);
  strew::contribute(ExecutionSpace(), other, sums);
  sums = make();
  EXPECT_TRUE(holds(view, {2}));
  EXPECT_TRUE(holds(other, {2}));

  testing::internal::CaptureStderr();
  add_all<double>(make(), {0}, {4});
  add_all<double>(strew::create_scatter_view<ScatterSum, ScatterDuplicated>(view), {0}, {8});
  const std::string complaints = testing::internal::GetCapturedStderr();
  EXPECT_TRUE(mentions(complaints, "reach the View only now"));
  EXPECT_TRUE(mentions(complaints, "are lost"));
  EXPECT_TRUE(holds(view, {6}));
}

template <class Sums>
void add_through_brackets(const Sums& sums) {
  Kokkos::parallel_for(
      Policy(0, 1000), KOKKOS_LAMBDA(int) {
        auto first = sums.access();
        first[0] += 1;
        const auto moved = std::move(first);
        moved[0] += 2;
        sums.access()[1] += 4;
      });
}

TEST(ScatterView, AnAccessTakesBracketsAndCanMove) {
  const Line<float> view("view", 2);
  const auto sums = strew::create_scatter_view(view);
  add_through_brackets(sums);
  strew::contribute(view, sums);
  EXPECT_TRUE(holds(view, {3000, 4000}));
}

TEST(ScatterView, AnEmptyOneIsHarmless) {
  ScatterView<double*, Line<double>::array_layout, ExecutionSpace> sums;
  sums.reset();
  strew::contribute(Line<double>(), sums);
  EXPECT_THROW(strew::contribute(Line<double>("view", 1), sums), ArgumentError);
  sums = strew::create_scatter_view(Line<double>());
  strew::contribute(Line<double>(), sums);
}

}  // namespace strew::test::accumulating
