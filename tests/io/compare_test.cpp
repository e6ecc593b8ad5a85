#include "framework/io/tensors/compare.hpp"

#include <cmath>

#include "tests/support/arrays.hpp"

namespace strew::test {
namespace {

std::string verdict(const ConstTensor& a, const ConstTensor& b, const Tolerance& tolerance = {}) {
  Context context;
  const Runtime& runtime = Runtime::of(context);
  return difference(runtime.in_memory(a, Memory::host), runtime.in_memory(b, Memory::host),
                    tolerance)
      .value_or("same");
}

TEST(Compare, ShapesAndTypesCount) {
  EXPECT_EQ(verdict(floats({0, 0, 0}), floats({1, 1, 1, 1})), "the shape is [3], expected [4]");
  EXPECT_EQ(verdict(floats({1}), longs({1}), Distance{1, 1}),
            "the type is float32, expected int64");
}

TEST(Compare, BitsTellZerosApartButNotNans) {
  EXPECT_EQ(verdict(floats({NAN}), floats({-NAN})), "same");
  EXPECT_EQ(verdict(floats({1, 0.0, 2}), floats({1, -0.0, 3})),
            "2 of 3 elements differ; the worst, at position 2, is 2, expected 3");
}

TEST(Compare, UlpsCountAcrossZero) {
  const float tiny = std::nextafter(0.0F, 1.0F);
  EXPECT_EQ(verdict(floats({tiny}), floats({-tiny}), Ulps{2}), "same");
  EXPECT_NE(verdict(floats({tiny}), floats({-tiny}), Ulps{1}), "same");
  EXPECT_NE(verdict(longs({INT64_MAX}), longs({INT64_MAX - 2}), Ulps{1}), "same");
}

TEST(Compare, DistancesAddUpAndNeverExcuseNanOrInfinity) {
  EXPECT_EQ(verdict(floats({106}), floats({100}), Distance{1.5, 0.05}), "same");
  EXPECT_NE(verdict(floats({107}), floats({100}), Distance{1.5, 0.05}), "same");
  EXPECT_NE(verdict(floats({NAN}), floats({1}), Distance{1e30, 1}), "same");
  EXPECT_NE(verdict(floats({1}), floats({INFINITY}), Distance{1, 1}), "same");
  EXPECT_NE(verdict(make(DType::complex64, {std::complex(3.0, 4.0)}), make(DType::complex64, {0}),
                    Distance{4.9, 0}),
            "same");
}

}  // namespace
}  // namespace strew::test
