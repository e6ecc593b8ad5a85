#include <Kokkos_Core.hpp>
#include <future>

#include "tests/support/arrays.hpp"

namespace strew::test {
namespace {

template <class Data, class Layout = Kokkos::LayoutRight>
using View = Kokkos::View<Data, Layout, ExecutionSpace::memory_space>;

static_assert(std::is_convertible_v<View<const float*>, ConstTensor>);
static_assert(!std::is_convertible_v<View<const float*>, Tensor>);

static_assert(ScatterOptions{.include_self = false}.bounds == Bounds::error);

TEST(Views, AnyLayoutIsReadAndWrittenInPlace) {
  const View<double**, Kokkos::LayoutLeft> table("table", 3, 2);
  const View<double**> rows("rows", 2, 2);
  const View<int*> tokens("tokens", 2);
  Kokkos::deep_copy(Kokkos::subview(table, 2, Kokkos::ALL), 5.0);
  Kokkos::deep_copy(Kokkos::subview(tokens, 0), 2);

  Context context{ExecutionSpace{}};
  index_select(context, rows, View<const double**, Kokkos::LayoutLeft>(table), 0, tokens);
  index_reduce(context, Kokkos::subview(table, Kokkos::ALL, 1), 0, tokens,
               Kokkos::subview(rows, 0, Kokkos::ALL));
  context.fence();
  EXPECT_TRUE(holds(rows, {5, 5, 0, 0}));
  EXPECT_TRUE(holds(table, {0, 5, 0, 0, 5, 10}));
}

TEST(Views, StridedLayoutsAndTheLowestAndHighestRanks) {
  Context context;
  const View<float**, Kokkos::LayoutStride> padded("padded", Kokkos::LayoutStride(2, 1, 3, 5));
  const View<float> value("value");
  const View<std::uint8_t> place("place");
  Kokkos::deep_copy(value, 4.0F);
  Kokkos::deep_copy(place, 4);
  put(context, padded, place, value);
  EXPECT_TRUE(holds(padded, {0, 0, 0, 0, 4, 0}));

  const View<float********, Kokkos::LayoutLeft> deep("deep", 1, 2, 1, 1, 1, 1, 1, 3);
  put(context, deep, place, value);
  const View<int64_t**> found("found", 1, 8);
  nonzero(context, found, deep);
  EXPECT_TRUE(holds(found, {0, 1, 0, 0, 0, 0, 0, 1}));
}

TEST(Views, ServeAsComplexOperandsGradientsWeightsAndWinners) {
  Context context;
  const View<Kokkos::complex<double>*> numbers("numbers", 2);
  const View<int*> index("index", 2);
  Kokkos::deep_copy(numbers, Kokkos::complex<double>(0, 1));
  index_reduce(context, numbers, 0, index, numbers, {.reduce = Reduce::prod});
  EXPECT_TRUE(holds(numbers, {std::complex(-0.0, -1.0), std::complex(0.0, 1.0)}));

  const View<float*> nodes("nodes", 1);
  const View<float*> twos("twos", 2);
  const View<float*> weights_grad("weights_grad", 2);
  const View<int64_t*> winners("winners", 1);
  Kokkos::deep_copy(twos, 2.0F);
  Kokkos::deep_copy(winners, 9);
  gather_scatter(context, nodes, index, twos, index,
                 {.weights = twos, .reduce = Reduce::amax, .winners = winners});
  EXPECT_TRUE(holds(nodes, {4}));
  EXPECT_TRUE(holds(winners, {0}));
  gather_scatter_backward(context, {.weights = weights_grad}, nodes, index, twos, index, nodes,
                          {.weights = twos});
  EXPECT_TRUE(holds(weights_grad, {8, 8}));
}

TEST(Contexts, TwoThreadsShareAPlan) {
  constexpr int64_t count = 200'000;
  constexpr int64_t extent = 20'000;
  Context first;
  Context second;
  std::vector<int> rows(count);
  for (int64_t i = 0; i < count; ++i) rows[i] = static_cast<int>(i * 7919 % extent);
  const Tensor index = upload(first, rows, {count});
  const Tensor ones = upload(first, std::vector<float>(2 * count, 1), {count, 2});
  const Plan plan(first, index, extent);

  const auto work = [&](Context& context) {
    const Tensor table = upload(context, std::vector<float>(2 * extent), {extent, 2});
    for (int round = 0; round < 10; ++round) {
      plan.reduce(context, table, ones);
      index_reduce(context, table, 0, index, ones, {.strategy = Strategy::team});
    }
    return download<float>(context, table);
  };
  auto elsewhere = std::async(std::launch::async, work, std::ref(second));
  const std::vector<float> expected(2 * extent, 200);
  EXPECT_TRUE(work(first) == expected);
  EXPECT_TRUE(elsewhere.get() == expected);
}

}  // namespace
}  // namespace strew::test
