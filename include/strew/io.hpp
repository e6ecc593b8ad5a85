#pragma once

/// \file
/// Views to and from HDF5 datasets, which are named as "FILE:/DATASET". Link strew::io; see
/// docs/files.md. The calls block, and throw a strew::Error that names the dataset or its file.
/// Only one thread may be in them at a time. They leave HDF5's error printing and its exit handler
/// as they are. Views of structs are not supported.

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
  std::optional<bool> decode{};    ///< see "Packed and missing values" in docs/files.md
  std::optional<RowRange> rows{};  ///< reads only these rows, along dimension 0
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
/// the file, and replaces a dataset of that name; only h5repack frees the space of the old one.
///
/// It changes a copy of the file and renames that, so a kill or a full disk leaves the file whole.
/// When a program adds to a file of 256 KiB or more a second time, a spare copy is kept in the
/// hidden folder `.FILE.copies`. Each further dataset is then written twice, and nothing is copied.
/// The folder is removed when the program exits or moves on to other files. After a kill, the next
/// addition removes it.
///
/// A write-protected file is refused, as is one that another program has open. One that this
/// program has open for writing is changed in place, so a kill can damage it.
void write(Context& context, const std::string& dataset, const ConstTensor& view);

}  // namespace strew::io
