#include "python/binding/options.hpp"

#include <nanobind/stl/complex.h>
#include <nanobind/stl/string_view.h>
#include <algorithm>
#include <initializer_list>
#include <string>

#include "strew/error.hpp"

namespace strew::python {
namespace {

std::string complaint(const char* option, nb::handle value, const std::string& wanted) {
  return std::string(option) + " is " + nb::repr(value).c_str() + ", but must be " + wanted;
}

/// `names` are those of the enumerators, in their order.
template <class Enum, class Names = std::initializer_list<std::string_view>>
Enum enumerator(const char* option, nb::handle value, const Names& names) {
  std::string_view given;
  const bool is_text = nb::try_cast(value, given);
  for (int number = 0; const std::string_view name : names) {
    if (name == given) return static_cast<Enum>(number);
    ++number;
  }
  std::string wanted;
  for (const std::string_view name : names)
    wanted.append(wanted.empty() ? "one of '" : ", '").append(name).append("'");
  if (!is_text) throw TypeError(complaint(option, value, wanted));
  throw ArgumentError(complaint(option, value, wanted));
}

template <class T>
T converted(const char* option, nb::handle value, const char* wanted) {
  T result{};
  if (!nb::try_cast(value, result)) throw TypeError(complaint(option, value, wanted));
  return result;
}

/// A 64-bit integer would lose digits as a double.
Scalar fill_value(nb::handle value) {
  if (PyIndex_Check(value.ptr()) != 0) {
    if (std::int64_t whole = 0; nb::try_cast(value, whole)) return whole;
    if (std::uint64_t whole = 0; nb::try_cast(value, whole)) return whole;
  }
  return converted<std::complex<double>>("fill", value, "a number");
}

/// A family has the name of its gather, or of its fused operator.
constexpr auto family_names = [] {
  std::array<std::string_view, family_traits.size()> names;
  std::ranges::transform(family_traits, names.begin(), [](const FamilyTraits& traits) {
    return traits.gather.forward.empty() ? traits.reduce.forward : traits.gather.forward;
  });
  return names;
}();

std::optional<Bounds> bounds_named(nb::handle name) {
  if (std::string_view given; nb::try_cast(name, given) && given == "default") return std::nullopt;
  return enumerator<Bounds>("bounds", name, {"error", "clamp", "wrap", "skip", "strict"});
}

}  // namespace

Options::Options(const nb::tuple& fields)
    : family(enumerator<Family>("the family", fields[0], family_names)),
      dim(converted<int>(family == Family::gather_nd ? "batch_dims" : "dim", fields[1],
                         "a small integer")),
      reduce(enumerator<Reduce>("reduce", fields[2],
                                {"assign", "sum", "mean", "prod", "amin", "amax"})),
      include_self(converted<bool>("include_self", fields[3], "True or False")),
      bounds(bounds_named(fields[4])),
      fill(fill_value(fields[5])),
      order(order_named(fields[6])),
      strategy(enumerator<Strategy>("strategy", fields[7],
                                    {"auto", "scalar", "narrow", "wide", "strided", "team",
                                     "streamed", "binned", "direct", "atomic", "chunked"})) {}

Order order_named(nb::handle name) {
  return enumerator<Order>("order", name, {"fixed", "any", "exact"});
}

PlanUse use_named(nb::handle name) {
  return enumerator<PlanUse>("use", name, {"all", "gather", "reduce"});
}

}  // namespace strew::python
