#include <cmath>

#include "strew/half.hpp"
#include "tests/support/reference.hpp"

namespace strew::test {
namespace {

long double value_of_bits(int bits, int mantissa_bits) {
  const int bias = (1 << (14 - mantissa_bits)) - 1;
  const int exponent = bits >> mantissa_bits;
  const int mantissa = bits % (1 << mantissa_bits) + (exponent > 0 ? 1 << mantissa_bits : 0);
  return std::ldexp(static_cast<long double>(mantissa),
                    std::max(exponent, 1) - bias - mantissa_bits);
}

TEST(Element, EveryHalfLoadsExactlyAndRoundsOnceToEven) {
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    const int mantissa_bits = dtype == DType::float16 ? 10 : 7;
    const int infinity = 0x7fff >> mantissa_bits << mantissa_bits;
    const auto bits_of = [&](long double value) {
      std::uint16_t bits = 0;
      EXPECT_TRUE(store_element(dtype, &bits, value));
      return bits;
    };
    for (int bits = 0; bits < infinity; ++bits) {
      const auto stored = static_cast<std::uint16_t>(bits);
      const long double value = value_of_bits(bits, mantissa_bits);
      const long double tie = (value + value_of_bits(bits + 1, mantissa_bits)) / 2;
      ASSERT_EQ(load_element(dtype, &stored).real(), value);
      ASSERT_EQ(bits_of(-value), bits | 0x8000);
      ASSERT_EQ(bits_of(tie), bits + bits % 2);
      ASSERT_EQ(bits_of(std::nextafter(tie, 0.0L)), bits);
      ASSERT_EQ(bits_of(std::nextafter(tie, 2 * tie)), bits + 1);
    }
    EXPECT_EQ(bits_of(1e300), infinity);
    EXPECT_EQ(reference::rounded(dtype, -INFINITY).real(), -INFINITY);
    EXPECT_TRUE(std::isnan(reference::rounded(dtype, NAN).real()));
  }
}

TEST(Element, ANanWithOnlyLowBitsStaysANan) {
  const auto nan = bits_as<float>(0x7f800001U);
  EXPECT_TRUE(std::isnan(to_float(to_float16(nan))));
  EXPECT_TRUE(std::isnan(to_float(to_bfloat16(nan))));
}

TEST(Element, IntegersTakeOnlyWhatFits) {
  int64_t element = 0;
  EXPECT_TRUE(store_element(DType::int8, &element, -128.0));
  EXPECT_TRUE(store_element(DType::uint64, &element, UINT64_MAX));
  for (const Scalar& value : Values{128, -129, 0.5, NAN, INFINITY, std::complex(1.0, 1.0)}) {
    EXPECT_FALSE(store_element(DType::int8, &element, value)) << value;
  }
  EXPECT_FALSE(store_element(DType::int64, &element, 0x1p63));
  EXPECT_FALSE(store_element(DType::uint64, &element, -1));
}

}  // namespace
}  // namespace strew::test
