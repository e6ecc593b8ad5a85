#pragma once

// The named arrays that a program writes.

#include <array>
#include <string>
#include <vector>

#include "strew/tensor.hpp"

namespace strew::app {

/// What each MPI rank has of an array.
enum class Rows : std::uint8_t {
  all,    ///< the same values as every other rank
  share,  ///< the rows along dimension 0 that follow those of the rank before it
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

/// What the fields of a snapshot live on. All but `grid` need a field "points", with two or three
/// coordinates in a row. Those after `points` also need "cells", with each one's points in a row.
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
