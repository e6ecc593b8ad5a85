#pragma once

// The named arrays that a program writes, and those that it checkpoints.

#include <array>
#include <functional>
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

}  // namespace strew::app

namespace strew::detail {
class Checkpoints;
}

namespace strew::app {

/// A variable that one step of a loop leaves for the next. It refers to the variable itself, so
/// Views may be swapped.
class State {
 public:
  /// A View, whose shape must be the same when the loop starts as at any checkpoint.
  template <class View>
  requires detail::WritableArray<std::remove_cvref_t<View>> State(std::string name, View&& view,
                                                                  Rows rows = Rows::all)
      : name_(std::move(name)), rows_(rows) {
    if constexpr (std::is_lvalue_reference_v<View>) {
      values_ = [&view] { return ConstTensor(view); };
    } else {
      values_ = [view] { return ConstTensor(view); };
    }
  }

  /// A vector on the host, which may grow and shrink.
  template <class T>
  State(std::string name, std::vector<T>& values)
      : name_(std::move(name)),
        values_([&values] { return tensor_of(values); }),
        resize_([&values](std::size_t size) { values.resize(size); }) {}

  template <class T>
  requires(std::is_arithmetic_v<T> && !std::is_const_v<T>) State(std::string name, T& number)
      : name_(std::move(name)), values_([&number] {
          return ConstTensor(&number, detail::dtype_of<T>(), {}, {}, Memory::host, {}, sizeof(T));
        }) {}

 private:
  friend class detail::Checkpoints;

  std::string name_;
  std::function<ConstTensor()> values_;
  std::function<void(std::size_t)> resize_{};
  Rows rows_ = Rows::all;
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
