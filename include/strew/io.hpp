#pragma once

// Views to and from HDF5 datasets, which are named as "FILE:/DATASET". Link strew::io; see
// docs/extending.md. The calls block, and throw strew::Error.

#include <cstddef>
#include <optional>
#include <string>
#include <utility>

#include "strew/context.hpp"
#include "strew/error.hpp"
#include "strew/tensor.hpp"

namespace strew::io {

struct ReadOptions {
  std::string field{};             ///< the member to read, from a dataset of records
  std::optional<bool> decode{};    ///< as in a deck: whether scale, offset and missing values apply
  std::optional<RowRange> rows{};  ///< only these, along dimension 0
};

/// The shape that `read` would give.
Shape shape_of(const std::string& dataset, const ReadOptions& options = {});

/// Fills a View of any layout, which must have that shape. The values are converted to its type;
/// one that an integer type cannot hold is an error.
void read(Context& context, const Tensor& view, const std::string& dataset,
          const ReadOptions& options = {});

/// The same, into a new View.
template <class View>
View read(Context& context, const std::string& dataset, const ReadOptions& options = {}) {
  const Shape shape = shape_of(dataset, options);
  const auto allocate = [&]<std::size_t... Dims>(std::index_sequence<Dims...> /*dims*/) {
    const bool fits = shape.rank() == static_cast<int>(View::rank);  // else `read` says so
    return View(dataset, static_cast<std::size_t>(fits ? shape[Dims] : 0)...);
  };
  View view = allocate(std::make_index_sequence<static_cast<std::size_t>(View::rank_dynamic)>{});
  read(context, view, dataset, options);
  return view;
}

/// Stores a View of any layout in row-major order. It creates the file and any groups, or adds to
/// the file, and replaces a dataset of that name.
void write(Context& context, const std::string& dataset, const ConstTensor& view);

}  // namespace strew::io
