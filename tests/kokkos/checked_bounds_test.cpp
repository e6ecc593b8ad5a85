// An Accumulator as it is compiled where Kokkos checks bounds. This file includes none of Kokkos'
// classes, which must not differ between files.

#define KOKKOS_ENABLE_DEBUG_BOUNDS_CHECK

#include "strew/accumulator.hpp"
#include "tests/support/arrays.hpp"

namespace strew::test {
namespace {

/// As much of an mdspan of 3 by 3 floats as strew reads.
struct Square {
  using element_type = float;
  using data_handle_type = float*;
  using reference = float&;
  using index_type = int;

  static constexpr std::size_t rank() { return 2; }
  static constexpr bool is_always_strided() { return true; }
  static bool empty() { return false; }
  static int extent(unsigned /*dim*/) { return 3; }
  static int stride(unsigned dim) { return dim == 0 ? 3 : 1; }
  static auto mapping() {
    return [](int row, int column) { return 3 * row + column; };
  }
  [[nodiscard]] float* data_handle() const { return elements; }

  float* elements;
};

TEST(Accumulator, ChecksEachDimensionWhereKokkosDoes) {
  Context context;
  float elements[9]{};
  const Accumulator sums(context, Square{elements});
  for (const int column : {-1, 3}) {
    sums.access()(1, column) += 1;
    EXPECT_THROW(sums.contribute(context), IndexError);
  }
  sums.access()(2, 2) += 1;
  sums.contribute(context);
  EXPECT_TRUE(holds(Square{elements}, {0, 0, 0, 0, 0, 0, 0, 0, 1}));
}

}  // namespace
}  // namespace strew::test
