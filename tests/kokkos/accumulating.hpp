#pragma once

// Helpers for the tests of sums inside a kernel.

#include <Kokkos_Core.hpp>

#include "strew/accumulator.hpp"
#include "tests/support/arrays.hpp"
#include "tests/support/true_sum.hpp"

namespace strew::test::accumulating {

template <class T>
using Line = Kokkos::View<T*, ExecutionSpace>;
using Policy = Kokkos::RangePolicy<ExecutionSpace>;

template <class T>
Line<T> line_of(const std::vector<T>& values) {
  Line<T> line("line", values.size());
  Kokkos::deep_copy(line, Kokkos::View<const T*, Kokkos::HostSpace>(values.data(), values.size()));
  return line;
}

template <class T, class Sums>
void add_all(const Sums& sums, const std::vector<int>& cells, const std::vector<T>& items) {
  const Line<int> where = line_of(cells);
  const Line<T> what = line_of(items);
  Kokkos::parallel_for(
      Policy(0, cells.size()), KOKKOS_LAMBDA(int i) { sums.access()(where(i)) += what(i); });
  Kokkos::fence();
}

/// In the plainest way. An item that would round to 2^1024 counts as two halves.
inline void append_rounded(std::vector<double>& list, double item, double resolution) {
  if (resolution == 0 || !std::isfinite(item) || std::abs(item) >= 0x1p53 * resolution)
    return list.push_back(item);
  const double steps = std::nearbyint(item / resolution);
  const std::size_t parts = std::isinf(steps * resolution) ? 2 : 1;
  list.insert(list.end(), parts, steps * (resolution / static_cast<double>(parts)));
}

/// Items for the cells of a line, and what an accumulator must make of them.
template <class T>
struct Items {
  void give(int cell, double item) {
    cells.push_back(cell);
    values.push_back(static_cast<T>(item));
  }

  /// The resolution is a power of two, or 0.
  void check(Context& context, const Accumulator<T, 1>& sums, const Line<T>& view,
             double resolution = 0) const {
    const std::vector<T> before = download<T>(context, view);
    add_all(sums, cells, values);
    sums.contribute(context);
    const std::vector<T> after = download<T>(context, view);
    std::vector<std::vector<double>> lists(before.size());
    for (std::size_t i = 0; i < cells.size(); ++i)
      append_rounded(lists[cells[i]], values[i], resolution);
    for (std::size_t i = 0; i < lists.size(); ++i) {
      lists[i].push_back(before[i]);
      const T sum = true_sum<T>(lists[i]);
      ASSERT_TRUE(same_bits(after[i], sum == 0 && before[i] == 0 ? before[i] : sum))
          << "element " << i << " is " << text(std::hexfloat, after[i], ", not ", sum);
    }
  }

  std::vector<int> cells;
  std::vector<T> values;
};

inline bool has_shared_cells(Context& context) { return Runtime::of(context).device.is_gpu; }

}  // namespace strew::test::accumulating
