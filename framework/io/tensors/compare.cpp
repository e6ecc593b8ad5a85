#include "framework/io/tensors/compare.hpp"

#include <cmath>

#include "ops/core/host_tensor.hpp"
#include "ops/core/names.hpp"
#include "ops/core/text.hpp"

namespace strew::detail {
namespace {

/// One real number in memory.
struct Part {
  DType dtype;
  const std::byte* address;

  [[nodiscard]] long double value() const { return load_element(dtype, address).real(); }

  /// Its rank among all values of its type, so that two ordinals differ by the distance in ULPs.
  [[nodiscard]] long double ordinal() const {
    if (!is_real_float(dtype)) return value();
    const int64_t size = size_of(dtype);
    const DType bits = size == 2 ? DType::uint16 : size == 4 ? DType::uint32 : DType::uint64;
    const long double sign_bit = std::ldexp(1.0L, static_cast<int>(8 * size - 1));
    const long double pattern = load_element(bits, address).real();
    return pattern < sign_bit ? pattern : sign_bit - pattern;
  }
};

/// How far beyond the tolerance an element is; nothing if it is within.
std::optional<long double> excess_of(DType dtype, const std::byte* result,
                                     const std::byte* expected, const Tolerance& tolerance) {
  const DType part = part_type(dtype);
  const auto part_size = static_cast<std::size_t>(size_of(part));
  bool has_other_bits = false;
  long double distance = 0;
  long double magnitude = 0;
  long double steps = 0;
  for (int64_t at = 0; at < size_of(dtype); at += size_of(part)) {
    const Part got{part, result + at};
    const Part want{part, expected + at};
    if (std::isfinite(want.value())) magnitude = std::hypot(magnitude, want.value());
    if (std::memcmp(got.address, want.address, part_size) == 0) continue;
    if (std::isnan(got.value()) && std::isnan(want.value())) continue;
    if (!std::isfinite(got.value()) || !std::isfinite(want.value())) return HUGE_VALL;
    has_other_bits = true;
    steps = std::max(steps, std::abs(got.ordinal() - want.ordinal()));
    distance = std::hypot(distance, got.value() - want.value());
  }
  long double excess = distance;
  if (const auto* const ulps = std::get_if<Ulps>(&tolerance)) {
    excess = steps - Scalar(ulps->count).real();
  } else if (const auto* const limit = std::get_if<Distance>(&tolerance)) {
    excess = distance - (limit->abs + limit->rel * magnitude);
  } else if (has_other_bits) {
    return distance;
  }
  return excess > 0 ? std::optional(excess) : std::nullopt;
}

}  // namespace

void Differences::add(const Differences& later) {
  const int64_t total = count + later.count;
  if (later.excess > excess) *this = later;
  count = total;
}

std::optional<std::string> Differences::description(const Shape& shape) const {
  if (count == 0) return std::nullopt;
  return text(count, " of ", element_count(shape), " elements differ; the worst, at position ",
              position_text(shape, position), ", is ", value, ", expected ", expected);
}

Differences compare_values(const ConstTensor& result, const ConstTensor& expected,
                           const Tolerance& tolerance, int64_t position) {
  const ConstTensor got = packed(result);
  const ConstTensor want = packed(expected);
  const DType dtype = result.dtype();
  const auto are_same = [&](int64_t first, int64_t count) {
    return std::memcmp(address_at(got, first), address_at(want, first),
                       static_cast<std::size_t>(count * size_of(dtype))) == 0;
  };
  Differences found;
  if (got.size() == 0 || are_same(0, got.size())) return found;
  for (int64_t i = 0; i < got.size(); ++i) {
    if (are_same(i, 1)) continue;
    if (const auto excess = excess_of(dtype, address_at(got, i), address_at(want, i), tolerance)) {
      found.add({1, position + i, *excess, load_element(dtype, address_at(got, i)),
                 load_element(dtype, address_at(want, i))});
    }
  }
  return found;
}

std::optional<std::string> shape_or_type_mismatch(const ConstTensor& result,
                                                  const ConstTensor& expected) {
  if (result.shape() != expected.shape())
    return text("the shape is ", result.shape(), ", expected ", expected.shape());
  if (result.dtype() != expected.dtype())
    return text("the type is ", name_of(result.dtype()), ", expected ", name_of(expected.dtype()));
  return std::nullopt;
}

std::optional<std::string> difference(const ConstTensor& result, const ConstTensor& expected,
                                      const Tolerance& tolerance) {
  if (auto found = shape_or_type_mismatch(result, expected)) return found;
  return compare_values(result, expected, tolerance).description(result.shape());
}

}  // namespace strew::detail
