#include "tests/support/reference.hpp"

#include <cmath>

namespace strew::test::reference {
namespace {

template <class T, class Combine>
T fold(const std::vector<T>& list, Combine combine) {
  std::vector<T> runs;
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (i % 256 == 0) {
      runs.push_back(list[i]);
    } else {
      runs.back() = combine(runs.back(), list[i]);
    }
  }
  return runs.size() == 1 ? runs.front() : fold(runs, combine);
}

template <class Real>
Scalar floating(const Values& items, Reduce reduce, bool has_imag) {
  using C = std::complex<Real>;
  std::vector<C> list;
  for (const Scalar& item : items) list.emplace_back(item.real(), item.imag());
  const C result = fold(list, [&](C a, C b) -> C {
    if (reduce != Reduce::prod) return a + b;
    if (!has_imag) return a.real() * b.real();
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  });
  const Real divisor = reduce == Reduce::mean ? static_cast<Real>(list.size()) : 1;
  return C(result.real() / divisor, result.imag() / divisor);
}

Scalar integral(DType dtype, const Values& items, Reduce reduce) {
  const auto wrapped = [&](__int128 value, int bits) {
    const __int128 modulus = static_cast<__int128>(1) << bits;
    value &= modulus - 1;
    return is_signed_integer(dtype) && value >= modulus / 2 ? value - modulus : value;
  };
  std::uint64_t bits = reduce == Reduce::prod ? 1 : 0;
  for (const Scalar& item : items) {
    const auto value = static_cast<std::uint64_t>(static_cast<__int128>(item.real()));
    bits = reduce == Reduce::prod ? bits * value : bits + value;
  }
  __int128 result = wrapped(bits, 64);
  const __int128 length = std::ssize(items);
  if (reduce == Reduce::mean) result = result / length - (result % length < 0 ? 1 : 0);
  return static_cast<long double>(wrapped(result, static_cast<int>(8 * size_of(dtype))));
}

Scalar extreme(const Values& items, bool highest) {
  const auto rank = [](long double x) { return std::pair(x, !std::signbit(x)); };
  long double best = items.front().real();
  for (const Scalar& item : items) {
    if (std::isnan(item.real())) return item;
    if (highest ? rank(item.real()) > rank(best) : rank(item.real()) < rank(best))
      best = item.real();
  }
  return best;
}

Scalar reduced(DType dtype, const Values& items, Reduce reduce) {
  if (reduce == Reduce::assign) return items.back();
  if (dtype == DType::boolean)
    return extreme(items, reduce == Reduce::sum || reduce == Reduce::amax);
  if (reduce == Reduce::amin || reduce == Reduce::amax)
    return extreme(items, reduce == Reduce::amax);
  if (is_integer(dtype)) return integral(dtype, items, reduce);
  const bool is_double = dtype == DType::float64 || dtype == DType::complex128;
  return rounded(
      dtype, (is_double ? floating<double> : floating<float>)(items, reduce, is_complex(dtype)));
}

}  // namespace

int64_t row_of(int64_t index, int64_t extent, Bounds bounds) {
  if (bounds == Bounds::clamp) return std::clamp<int64_t>(index, 0, extent - 1);
  if (bounds == Bounds::skip) return index >= 0 && index < extent ? index : -1;
  return (index % extent + extent) % extent;
}

Values gather(const Values& table, const Places& places, const Scalar& fill) {
  Values result;
  for (const int64_t place : places) result.push_back(place < 0 ? fill : table.at(place));
  return result;
}

Values scatter(DType dtype, Values table, const Places& places, const Values& src, Reduce reduce,
               bool include_self) {
  std::vector<Values> lists(table.size());
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (places[i] < 0) continue;
    Values& list = lists.at(places[i]);
    if (list.empty() && include_self) list.push_back(table[places[i]]);
    list.push_back(src.at(i));
  }
  for (std::size_t i = 0; i < table.size(); ++i) {
    if (!lists[i].empty()) table[i] = reduced(dtype, lists[i], reduce);
  }
  return table;
}

Scalar rounded(DType dtype, const Scalar& value) {
  std::complex<double> element;
  EXPECT_TRUE(store_element(dtype, &element, value));
  return load_element(dtype, &element);
}

}  // namespace strew::test::reference
