#pragma once

/// \file
/// Short forms of the Views and loops that most applications need. Any other View works as well.

#include <Kokkos_Core.hpp>
#include <limits>

#include "strew/app/run.hpp"

namespace strew::detail {
void upload(Context& context, const Tensor& to, const ConstTensor& values);
}

namespace strew::app {

template <class T>
using Vector = Kokkos::View<T*, Kokkos::LayoutRight, ExecutionSpace::device_type>;
/// A row is contiguous on every backend, as it is in HDF5.
template <class T>
using Matrix = Kokkos::View<T**, Kokkos::LayoutRight, ExecutionSpace::device_type>;

/// Filled with zeros. Like `new_matrix`, it first checks the size with `require_room`.
template <class T>
Vector<T> new_vector(const std::string& label, std::int64_t size) {
  require_room(label, size, 1, sizeof(T));
  return Vector<T>(label, static_cast<std::size_t>(size));
}

template <class T>
Matrix<T> new_matrix(const std::string& label, std::int64_t rows, std::int64_t columns) {
  require_room(label, rows, columns, sizeof(T));
  return Matrix<T>(label, static_cast<std::size_t>(rows), static_cast<std::size_t>(columns));
}

/// Copies a host tensor, whose element type must be `T`, into a new View.
template <class T>
Vector<T> to_vector(Run& run, const ConstTensor& values) {
  Vector<T> view = new_vector<T>("an input", values.size());
  detail::upload(run.context(), view, values);
  return view;
}

template <class T>
Matrix<T> to_matrix(Run& run, const ConstTensor& values) {
  Matrix<T> view = new_matrix<T>("an input", values.shape()[0], values.shape()[1]);
  detail::upload(run.context(), view, values);
  return view;
}

/// A host mirror of the View, with its values.
template <class View>
auto on_host(const View& view) {
  return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), view);
}

/// Calls body(i) for i from 0 to `count` - 1, in parallel. `i` is an `int`.
template <class Body>
void for_each(const std::string& label, std::int64_t count, const Body& body) {
  if (count > std::numeric_limits<int>::max())
    throw ArgumentError(text(label, ": for_each cannot count to ", count));
  Kokkos::parallel_for(label, Kokkos::RangePolicy<ExecutionSpace>(0, static_cast<int>(count)),
                       body);
}

/// The vector of entry(0) to entry(count - 1), computed in parallel.
template <class T = int, class Entry>
Vector<T> tabulate(std::int64_t count, const Entry& entry) {
  Vector<T> values = new_vector<T>("a table", count);
  for_each(
      "tabulate", count, KOKKOS_LAMBDA(int i) { values(i) = entry(i); });
  return values;
}

/// The maximum of a rank-1 View; a NaN counts as infinity. Unlike a sum of floats, it does not
/// depend on the number of threads.
template <class View>
typename View::non_const_value_type largest(const View& values) {
  using T = typename View::non_const_value_type;
  const T infinity = std::numeric_limits<T>::infinity();
  T result{};
  Kokkos::parallel_reduce(
      "largest", Kokkos::RangePolicy<ExecutionSpace>(0, values.extent_int(0)),
      KOKKOS_LAMBDA(int i, T& most) {
        most = values(i) <= most ? most : values(i) > most ? values(i) : infinity;
      },
      Kokkos::Max<T>(result));
  return result;
}

}  // namespace strew::app
