#pragma once

// The names of enumerators, in their order, as decks and messages spell them.

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "strew/dtype.hpp"
#include "strew/options.hpp"

namespace strew::detail {

template <class... Names>
constexpr auto name_list(Names... names) {
  return std::array<std::string_view, sizeof...(Names)>{names...};
}

constexpr auto names_of(DType /*tag*/) {
  return name_list("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
                   "float16", "bfloat16", "float32", "float64", "complex64", "complex128");
}
constexpr auto names_of(Bounds /*tag*/) {
  return name_list("error", "clamp", "wrap", "skip", "strict");
}
constexpr auto names_of(Order /*tag*/) { return name_list("fixed", "any", "exact"); }
constexpr auto names_of(Reduce /*tag*/) {
  return name_list("assign", "sum", "mean", "prod", "amin", "amax");
}
constexpr auto names_of(Strategy /*tag*/) {
  return name_list("auto", "scalar", "narrow", "wide", "strided", "team", "streamed", "binned",
                   "direct", "atomic", "chunked");
}

template <class Enum>
constexpr std::string_view name_of(Enum value) {
  return names_of(value)[static_cast<std::size_t>(value)];
}

/// Decks and files have no opaque elements, so that type is not among `names_of`.
constexpr std::string_view name_of(DType type) {
  return type == DType::opaque ? "opaque" : names_of(type)[static_cast<std::size_t>(type)];
}

inline std::optional<DType> type_named(std::string_view name) {
  constexpr auto names = names_of(DType{});
  const auto* const found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) return std::nullopt;
  return static_cast<DType>(found - names.begin());
}

/// For messages about a tensor that may hold structs.
inline std::string type_text(DType dtype, std::int64_t element_bytes) {
  return dtype == DType::opaque ? "a struct of " + std::to_string(element_bytes) + " bytes"
                                : std::string(name_of(dtype));
}

}  // namespace strew::detail
