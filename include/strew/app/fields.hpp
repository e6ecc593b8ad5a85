#pragma once

/// \file
/// The named arrays that a program writes.

#include <array>
#include <string>
#include <vector>

#include "strew/tensor.hpp"

namespace strew::app {

/// How an array is distributed over the MPI ranks.
enum class Rows : std::uint8_t {
  all,    ///< replicated: every rank has the same values
  share,  ///< split along dimension 0 into consecutive blocks, in rank order
};

/// A vector's memory as a tensor; nothing is copied.
template <class T>
ConstTensor tensor_of(const std::vector<T>& values) {
  return {values.data(), detail::dtype_of<T>(), {std::ssize(values)}, {1}, Memory::host, {},
          sizeof(T)};
}

template <class T, std::size_t Width>
ConstTensor tensor_of(const std::vector<std::array<T, Width>>& rows) {
  constexpr auto width = static_cast<std::int64_t>(Width);
  return {rows.data(), detail::dtype_of<T>(), {std::ssize(rows), width},
          {width, 1},  Memory::host,          {},
          sizeof(T)};
}

/// An array to write.
struct NamedArray {
  std::string name;
  ConstTensor values;
  Rows rows = Rows::all;
};

/// The mesh that a snapshot's fields live on. All but `grid` need a field "points", with two or
/// three coordinates per row. Those after `points` also need "cells", with a row of point numbers
/// for each cell.
enum class MeshKind : std::uint8_t {
  grid,  ///< regular, with the shape of the first field
  points,
  lines,
  triangles,
  quadrilaterals,
  tetrahedra,
  hexahedra,
};

}  // namespace strew::app
