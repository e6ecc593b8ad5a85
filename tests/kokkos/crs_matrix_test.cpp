#include "strew/crs_matrix.hpp"

#include <KokkosSparse_CrsMatrix.hpp>
#include <KokkosSparse_spmv.hpp>

#include "tests/support/random_case.hpp"

namespace strew::test {
namespace {

using Device = ExecutionSpace::device_type;
using Vector = Kokkos::View<double*, Device>;

TEST(CrsMatrix, ItsProductIsThePlannedSum) {
  Context context;
  RandomCase random(1);
  constexpr int64_t count = 50'000;
  for (const int64_t extent : {1, 300, 400'000}) {
    std::vector<int> rows(count);
    for (int& row : rows)
      row = random.one_in(3) ? 0 : static_cast<int>(random.below(extent + 1)) - 1;
    const Plan plan(context, upload(context, rows, {count}), extent, {.bounds = Bounds::skip});
    const auto matrix =
        to_crs_matrix<KokkosSparse::CrsMatrix<double, int, Device, void, int>>(context, plan);
    EXPECT_EQ(matrix.numCols(), count);
    EXPECT_EQ(matrix.nnz(), count - std::count(rows.begin(), rows.end(), -1));

    // Whole numbers sum exactly in any order.
    const Vector src("src", count);
    index_put(context, src, {},
              make(DType::float64, random.values(DType::int16, count, Reduce::sum)));
    const Vector sums("sums", extent);
    const Vector product("product", extent);
    plan.reduce(context, sums, src);
    context.fence();
    KokkosSparse::spmv("N", 1.0, matrix, src, 0.0, product);
    Kokkos::fence();
    EXPECT_EQ(numbers_of(sums), numbers_of(product)) << extent;
    EXPECT_NE(numbers_of(sums).front(), 0);
  }
}

TEST(CrsMatrix, ANarrowOrdinalIsRefused) {
  Context context;
  const Plan plan(context, longs({0}), int64_t{1} << 31);
  EXPECT_TRUE(mentions(message_of([&] {
                         to_crs_matrix<KokkosSparse::CrsMatrix<double, int, Device, void, int>>(
                             context, plan);
                       }),
                       "too narrow"));
}

}  // namespace
}  // namespace strew::test
