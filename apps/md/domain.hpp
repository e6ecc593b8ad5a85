// Domain decomposition of a periodic cube. Each rank owns the atoms in one brick, and holds ghost
// copies of other ranks' atoms near that brick.
#pragma once

#include <strew/app.hpp>
#include <strew/app/particles.hpp>

namespace md {
using namespace strew::app;
using strew::DistributedPlan;
using Range = Kokkos::RangePolicy<strew::ExecutionSpace>;

constexpr double cutoff = 2.5, skin = 0.3, reach = cutoff + 1.01 * skin;  // room for rounding

/// A periodic grid: the ranks' bricks, or the bins of the neighbour search, with a brick's period.
struct Grid {
  int count[3]{1, 1, 1};
  double size[3]{};

  /// Visits, once each, the cells within `radius` of x along every axis. Returns the last one.
  template <class Visit>
  KOKKOS_FUNCTION int around(const double* x, double radius, const Visit& visit) const {
    int first[3], end[3], cell = 0;
    for (int d = 0; d < 3; ++d) {
      const int low = int(floor((x[d] - radius) / size[d]));
      first[d] = (low % count[d] + count[d]) % count[d];
      end[d] = first[d] + int(fmin(floor((x[d] + radius) / size[d]) - low + 1, 1.0 * count[d]));
    }
    for (int a = first[0]; a < end[0]; ++a)
      for (int b = first[1]; b < end[1]; ++b)
        for (int c = first[2]; c < end[2]; ++c)
          visit(cell = (a % count[0] * count[1] + b % count[1]) * count[2] + c % count[2]);
    return cell;
  }
};

inline Vector<int> cells_of(const Matrix<double>& x, const Grid& grid) {
  const auto cell = KOKKOS_LAMBDA(int i) {
    return grid.around(&x(i, 0), 0, [](int) {});
  };
  return tabulate(x.extent_int(0), cell);
}

struct Domain {
  double length;
  Grid bricks{}, bins{};
  Matrix<double> atoms{};                // a row has the position, the velocity and the ID
  Matrix<double> x{}, force{}, moved{};  // owned atoms first, then ghosts
  Matrix<double> own_x{}, ghost_x{};     // the two parts of x
  Vector<int> rows{}, ranks{};           // for each exported ghost: its atom and receiving rank
  Matrix<int> near{}, near_count{};      // neighbour lists: owned at the front, ghosts at the back
};

inline auto phase_space(const Matrix<double>& atoms) {
  const auto part = [&](int c) { return Kokkos::subview(atoms, Kokkos::ALL, std::pair(c, c + 3)); };
  return std::pair(part(0), part(3));
}

/// Uses the minimum image. Swapping i and j only negates d, so either rank gets the same bits.
KOKKOS_INLINE_FUNCTION double distance_squared(const Domain& m, int i, int j, double* d) {
  for (int c = 0; c < 3; ++c) d[c] = m.x(i, c) - m.x(j, c);
  for (int c = 0; c < 3; ++c) d[c] -= m.length * rint(d[c] * (1 / m.length));
  return d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
}

/// Calls visit(j, x_i - x_j, r^-2, r^-6) for owned (kind 0) or ghost (1) atoms in the cutoff.
template <class Visit>
KOKKOS_INLINE_FUNCTION void for_each_pair(const Domain& m, int i, int kind, const Visit& visit) {
  for (int k = 0, count = m.near_count(i, kind); k < count; ++k) {
    const int j = m.near(i, kind * (m.near.extent_int(1) - count) + k);
    if (double d[3], r2 = distance_squared(m, i, j, d), s = 1 / r2; r2 < cutoff * cutoff)
      visit(j, d, s, s * s * s);
  }
}

/// Migrates the atoms to the ranks that own them, and returns the plan of the halo exchange.
/// The first pass counts the ghosts to export, and the second lists them.
inline DistributedPlan redistribute(Run& run, Domain& m) {
  m.atoms = migrated(run, m.atoms, cells_of(m.atoms, m.bricks));
  sort_rows(run, m.atoms, cells_of(m.atoms, m.bins));
  const int own = m.atoms.extent_int(0), self = run.rank();
  for (int pass = 0, total = 0; pass < 2; ++pass) {
    for (auto* list : {&m.rows, &m.ranks}) *list = new_vector<int>("the ghosts", total);
    const auto list = KOKKOS_LAMBDA(int i, int& k, bool is_final) {
      m.bricks.around(&m.atoms(i, 0), reach, [&](int rank) {
        if (rank != self && is_final && pass == 1) m.rows(k) = i, m.ranks(k) = rank;
        k += rank != self ? 1 : 0;
      });
    };
    Kokkos::parallel_scan("ghosts", Range(0, own), list, total);
  }
  auto halo = DistributedPlan::for_exports(run.context(), run.communicator(), m.rows, m.ranks, own);
  const int all = own + int(halo.index_count());
  for (auto* each : {&m.x, &m.force, &m.moved}) *each = new_matrix<double>("the atoms", all, 3);
  m.own_x = Kokkos::subview(m.x, std::pair(0, own), Kokkos::ALL);
  m.ghost_x = Kokkos::subview(m.x, std::pair(own, all), Kokkos::ALL);
  Kokkos::deep_copy(m.own_x, phase_space(m.atoms).first);
  halo.gather(run.context(), m.ghost_x, m.own_x);
  return halo;
}

/// Builds half neighbour lists. A pair that spans two ranks is listed by the rank whose atom lies
/// farther along x, with ties broken by y and then z.
inline void list_neighbours(strew::Context& ctx, Domain& m) {
  const int own = m.atoms.extent_int(0), bins = m.bins.count[0] * m.bins.count[1] * m.bins.count[2];
  const Vector<int> start("start", bins + 1UL), order("order", m.x.extent(0)), found("found", own);
  strew::Plan(ctx, cells_of(m.x, m.bins), bins).compressed_rows(ctx, start, order);
  m.near_count = new_matrix<int>("the neighbours", own, 2);
  // If a list overflows, repeat with room for the longest.
  for (int width = -1, most = m.near.extent_int(1); most > width; most = largest(found)) {
    m.near = new_matrix<int>("the neighbours", own, width = most);
    const auto list = KOKKOS_LAMBDA(int i) {
      int count[2]{};
      m.bins.around(&m.x(i, 0), reach, [&](int bin) {
        for (int k = start(bin + 1) - 1, j = 0; k >= start(bin) && (j = order(k)) > i; --k) {
          double d[3];
          if (distance_squared(m, i, j, d) >= reach * reach) continue;
          if (j >= own && (d[0] != 0 ? d[0] : d[1] != 0 ? d[1] : d[2]) < 0) continue;
          const int place = j < own ? count[0]++ : width - ++count[1];
          if (count[0] + count[1] <= width) m.near(i, place) = j;
        }
      });
      found(i) = (m.near_count(i, 0) = count[0]) + (m.near_count(i, 1) = count[1]);
    };
    for_each("neighbours", own, list);
  }
}
}  // namespace md
