#pragma once

// An operand as a deck describes it, before anything is read.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "framework/batch/deck/slice.hpp"
#include "framework/io/dataset.hpp"
#include "strew/scalar.hpp"

namespace strew::detail {

struct ResultSource {
  std::string name;  ///< NAME or NAME/input
};

struct Literal {
  Shape shape;
  std::vector<Scalar> values;
  DType dtype = DType::boolean;  ///< the first of bool, int64 and float64 that fits all values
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
  std::optional<bool>
      decodes{};  ///< whether a dataset's CF attributes apply; unset, they are warned of
};

}  // namespace strew::detail
