#include "framework/io/compare.hpp"

#include <cmath>

#include "framework/core/host_tensor.hpp"
#include "framework/core/names.hpp"
#include "framework/core/text.hpp"

namespace strew::detail {
namespace {

/// One real number in memory.
struct Part {
  DType dtype;
  const std::byte* address;

  [[nodiscard]] long double value() const { return load_element(dtype, address).real(); }

  /// Its place among all values of its type.
  [[nodiscard]] long double ordinal() const {
    if (!is_real_float(dtype)) return value();
    const int64_t size = size_of(dtype);
    const DType bits = size == 2 ? DType::uint16 : size == 4 ? DType::uint32 : DType::uint64;
    const long double sign_bit = std::ldexp(1.0L, static_cast<int>(8 * size - 1));
    const long double pattern = load_element(bits, address).real();
    return pattern < sign_bit ? pattern : sign_bit - pattern;
  }
};

bool agree(DType dtype, const std::byte* result, const std::byte* expected,
           const Tolerance& tolerance) {
  const DType part = part_type(dtype);
  const auto part_size = static_cast<std::size_t>(size_of(part));
  long double distance = 0;
  long double magnitude = 0;
  for (int64_t at = 0; at < size_of(dtype); at += size_of(part)) {
    const Part got{part, result + at};
    const Part want{part, expected + at};
    if (std::isfinite(want.value())) magnitude = std::hypot(magnitude, want.value());
    if (std::memcmp(got.address, want.address, part_size) == 0) continue;
    if (std::isnan(got.value()) && std::isnan(want.value())) continue;
    if (std::holds_alternative<SameBits>(tolerance)) return false;
    if (!std::isfinite(got.value()) || !std::isfinite(want.value())) return false;
    const auto* const ulps = std::get_if<Ulps>(&tolerance);
    if (ulps != nullptr && std::abs(got.ordinal() - want.ordinal()) > Scalar(ulps->count).real())
      return false;
    distance = std::hypot(distance, got.value() - want.value());
  }
  const auto* const limit = std::get_if<Distance>(&tolerance);
  return limit == nullptr || distance <= limit->abs + limit->rel * magnitude;
}

}  // namespace

std::optional<std::string> difference(const ConstTensor& result, const ConstTensor& expected,
                                      const Tolerance& tolerance) {
  if (result.shape() != expected.shape()) {
    return text("the shape is ", result.shape(), ", expected ", expected.shape());
  }
  const DType dtype = result.dtype();
  if (dtype != expected.dtype()) {
    return text("the type is ", name_of(dtype), ", expected ", name_of(expected.dtype()));
  }
  const ConstTensor got = packed(result);
  const ConstTensor want = packed(expected);
  const auto size = static_cast<std::size_t>(size_of(dtype));
  if (got.size() == 0 ||
      std::memcmp(got.data(), want.data(), static_cast<std::size_t>(got.size()) * size) == 0) {
    return std::nullopt;
  }
  int64_t count = 0;
  int64_t first = 0;
  for (int64_t i = got.size() - 1; i >= 0; --i) {
    if (std::memcmp(address_at(got, i), address_at(want, i), size) == 0) continue;
    if (agree(dtype, address_at(got, i), address_at(want, i), tolerance)) continue;
    ++count;
    first = i;
  }
  if (count == 0) return std::nullopt;
  return text(count, " of ", got.size(), " elements differ; the first, at position ",
              position_text(got.shape(), first), ", is ",
              load_element(dtype, address_at(got, first)), ", expected ",
              load_element(dtype, address_at(want, first)));
}

}  // namespace strew::detail
