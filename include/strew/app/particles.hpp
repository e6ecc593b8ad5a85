#pragma once

/// \file
/// Helpers for Views that have a row, or a struct, for each particle. Link strew::distributed.

#include "strew/app/views.hpp"
#include "strew/distributed.hpp"

namespace strew::app {

/// Sends row i to rank ranks(i), and returns the rows that this rank receives, ordered by sender.
template <class View>
View migrated(Run& run, const View& rows, const Vector<int>& ranks) {
  const std::int64_t count = rows.extent_int(0);
  const Vector<int> all = tabulate(
      count, KOKKOS_LAMBDA(int i) { return i; });
  const auto plan =
      DistributedPlan::for_exports(run.context(), run.communicator(), all, ranks, count);
  typename View::array_layout layout;  // not rows.layout(): its padding may be the old count
  for (unsigned dim = 1; dim < unsigned{View::rank}; ++dim)
    layout.dimension[dim] = rows.extent(dim);
  layout.dimension[0] = static_cast<std::size_t>(plan.index_count());
  View arrived(rows.label(), layout);
  plan.gather(run.context(), arrived, rows);
  return arrived;
}

/// Sorts this rank's rows by their keys. Those with equal keys stay in their order.
template <class View>
void sort_rows(Run& run, const View& rows, const Vector<int>& keys) {
  if (keys.size() != rows.extent(0))
    throw ArgumentError(
        text("sort_rows: there are ", rows.extent(0), " rows, but ", keys.size(), " keys"));
  const Vector<int> order = new_vector<int>("an order", std::ssize(keys));
  argsort(run.context(), order, keys);
  index_select(run.context(), rows, rows, 0, order);
}

}  // namespace strew::app
