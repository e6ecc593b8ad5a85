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
  if (reduce == Reduce::mean) {
    __int128 sum = 0;
    for (const Scalar& item : items) sum += wrapped(static_cast<__int128>(item.real()), 64);
    const __int128 length = std::ssize(items);
    result = sum / length - (sum % length < 0 ? 1 : 0);
  }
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

bool are_equal(const Scalar& a, const Scalar& b) {
  return a.real() == b.real() || (std::isnan(a.real()) && std::isnan(b.real()));
}

/// Calls visit(element, members, items) for each list. An own value is member -1.
template <class Visit>
void for_each_list(const Values& table, const Places& places, const Values& src, bool include_self,
                   Visit visit) {
  std::vector<Places> lists(table.size());
  for (int64_t i = 0; i < std::ssize(places); ++i) {
    if (places[i] < 0) continue;
    Places& list = lists.at(places[i]);
    if (list.empty() && include_self) list.push_back(-1);
    list.push_back(i);
  }
  for (std::size_t element = 0; element < table.size(); ++element) {
    Values items;
    for (const int64_t member : lists[element])
      items.push_back(member < 0 ? table[element] : src.at(member));
    if (!items.empty()) visit(element, lists[element], items);
  }
}

template <class Real>
Values shares_of(const Values& items, Real grad, Reduce reduce) {
  const Scalar best = extreme(items, reduce == Reduce::amax);
  Real ties = 0;
  int64_t zeros = 0;
  Values factors;
  for (const Scalar& item : items) {
    ties += are_equal(item, best) ? 1 : 0;
    zeros += item.real() == 0 ? 1 : 0;
    factors.push_back(item.real() == 0 ? 1 : item);
  }
  const auto product = static_cast<Real>(floating<Real>(factors, Reduce::prod, false).real());
  Values shares;
  for (const Scalar& item : items) {
    const auto x = static_cast<Real>(item.real());
    switch (reduce) {
      case Reduce::assign: shares.emplace_back(&item == &items.back() ? grad : 0); break;
      case Reduce::sum: shares.emplace_back(grad); break;
      case Reduce::mean: shares.emplace_back(grad / static_cast<Real>(items.size())); break;
      case Reduce::prod:
        shares.emplace_back(zeros == 0             ? grad * (product / x)
                            : zeros == 1 && x == 0 ? grad * product
                                                   : 0);
        break;
      default: shares.emplace_back(are_equal(item, best) ? grad / ties : 0);
    }
  }
  return shares;
}

}  // namespace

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
  for_each_list(table, places, src, include_self,
                [&](std::size_t element, const Places&, const Values& items) {
                  table[element] = reduced(dtype, items, reduce);
                });
  return table;
}

ScatterGradients gradients(DType dtype, const Values& table, const Places& places,
                           const Values& src, const Values& grad, Reduce reduce,
                           bool include_self) {
  ScatterGradients result{grad, Values(src.size())};
  for_each_list(table, places, src, include_self,
                [&](std::size_t element, const Places& members, const Values& items) {
                  const long double flow = grad[element].real();
                  const Values shares = dtype == DType::float64
                                            ? shares_of(items, static_cast<double>(flow), reduce)
                                            : shares_of(items, static_cast<float>(flow), reduce);
                  result.table[element] = 0;
                  for (std::size_t i = 0; i < members.size(); ++i) {
                    (members[i] < 0 ? result.table[element] : result.src[members[i]]) = shares[i];
                  }
                });
  return result;
}

Places winners(const Values& table, const Places& places, const Values& src, Reduce reduce,
               bool include_self) {
  Places result(table.size(), -1);
  for_each_list(table, places, src, include_self,
                [&](std::size_t element, const Places& members, const Values& items) {
                  const Scalar best = extreme(items, reduce == Reduce::amax);
                  std::size_t first = 0;
                  while (!are_equal(items[first], best)) ++first;
                  result[element] = members[first];
                });
  return result;
}

DType wide(DType dtype) {
  if (is_integer(dtype)) return is_signed_integer(dtype) ? DType::int64 : DType::uint64;
  return dtype == DType::float16 || dtype == DType::bfloat16 ? DType::float32 : dtype;
}

Values narrowed(DType dtype, Values values) {
  for (Scalar& value : values) {
    value = is_integer(dtype) ? integral(dtype, {value}, Reduce::sum) : rounded(dtype, value);
  }
  return values;
}

Scalar rounded(DType dtype, const Scalar& value) {
  std::complex<double> element;
  EXPECT_TRUE(store_element(dtype, &element, value));
  return load_element(dtype, &element);
}

}  // namespace strew::test::reference
