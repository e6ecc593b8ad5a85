#pragma once

// An operand as a deck describes it, before anything is read.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "framework/batch/deck/slice.hpp"
#include "framework/io/dataset/dataset.hpp"
#include "strew/scalar.hpp"

namespace strew::detail {

struct ResultSource {
  std::string name;          ///< NAME or NAME/input
  bool is_unfilled = false;  ///< a loop's value, while that is still a constant without `fill`
};

struct Literal {
  Shape shape;
  std::vector<Scalar> values;
  DType dtype = DType::boolean;  ///< the first of bool, int64 and float64 that fits all values
};

struct Constant {
  Shape shape;
  DType dtype = DType::float64;
  std::optional<Scalar> fill;  ///< if absent, zeros; see `set_default_include_self`
};

/// The keys of one `{ from = ... }`, in the order in which they apply.
struct Adjustment {
  std::optional<DType> dtype;
  std::optional<Slice> slice;
  std::optional<Shape> permute;
  std::optional<Shape> expand;
};

struct Operand;

/// Operands concatenated along dimension 0.
struct JoinSource {
  std::vector<Operand> parts;
  std::string pattern{};  ///< if there are no parts, the pattern that no file matched
};

struct Operand {
  std::variant<DatasetSource, ResultSource, Literal, Constant, JoinSource> source;
  std::vector<Adjustment> adjustments{};  ///< innermost first
  int index_base = 0;
  Decoding decoding = Decoding::usual;  ///< of a dataset

  /// Its source or those of its parts, if they are of this kind.
  template <class Source>
  [[nodiscard]] std::vector<Source> sources() const {
    if (const auto* const own = std::get_if<Source>(&source)) return {*own};
    std::vector<Source> found;
    if (const auto* const join = std::get_if<JoinSource>(&source)) {
      for (const Operand& part : join->parts) {
        for (Source& each : part.sources<Source>()) found.push_back(std::move(each));
      }
    }
    return found;
  }

  [[nodiscard]] bool is_converted() const;

  /// Whether it is a whole dataset with the default decoding, so that steps can share one copy.
  [[nodiscard]] bool is_plain_dataset() const {
    return std::holds_alternative<DatasetSource>(source) && adjustments.empty() &&
           decoding == Decoding::usual;
  }

  /// Whether it holds only constants without `fill`.
  [[nodiscard]] bool is_unfilled() const;

  /// Whether it holds only literals and no `dtype`, and so can take the type of another operand.
  [[nodiscard]] bool is_untyped() const;

  /// For such an operand, the first of bool, int64 and float64 that fits all its values.
  [[nodiscard]] DType natural_type() const;
};

}  // namespace strew::detail
