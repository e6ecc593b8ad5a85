#include <Kokkos_Core.hpp>

#include "tests/support/arrays.hpp"

namespace strew::test {
namespace {

template <class Data, class Layout = Kokkos::LayoutRight>
using View = Kokkos::View<Data, Layout, ExecutionSpace::memory_space>;

static_assert(std::is_convertible_v<View<const float*>, ConstTensor>);
static_assert(!std::is_convertible_v<View<const float*>, Tensor>);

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

}  // namespace
}  // namespace strew::test
