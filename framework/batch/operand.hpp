#pragma once

// An operand as a deck describes it, before anything is read.

#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "framework/batch/slice.hpp"
#include "strew/scalar.hpp"

namespace strew::detail {

struct DatasetSource {
  std::filesystem::path file;
  std::string dataset;

  // NOLINTNEXTLINE(modernize-use-nullptr): it mistakes the 0 of a generated comparison
  auto operator<=>(const DatasetSource&) const = default;
};

struct ResultSource {
  std::string name;  ///< NAME or NAME/input
};

struct Literal {
  Shape shape;
  std::vector<Scalar> values;
  DType dtype = DType::boolean;  ///< bool, int64 or float64: the narrowest that all values are
};

struct Constant {
  Shape shape;
  DType dtype = DType::float64;
  Scalar fill;
};

/// The keys of one `{ from = ... }`, in the order in which they apply.
struct Adjustment {
  std::optional<DType> dtype;
  std::optional<Slice> slice;
  std::optional<Shape> permute;
  std::optional<Shape> expand;
};

struct Operand {
  std::variant<DatasetSource, ResultSource, Literal, Constant> source;
  std::vector<Adjustment> adjustments{};  ///< innermost first
  int index_base = 0;
};

}  // namespace strew::detail
