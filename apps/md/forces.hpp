#pragma once
#include <strew/accumulator.hpp>
#include "domain.hpp"

namespace md {
using Sums = strew::Accumulator<double, 2>;

/// Every term goes through the accumulator: a sum in a register would depend on the lists' order.
inline void add_forces(Run& run, const Domain& m, const DistributedPlan& halo, const Sums& sums) {
  auto pending = halo.begin_gather(run.context(), m.ghost_x, m.own_x);
  for (int kind = 0; kind < 2; ++kind) {
    if (kind == 1) pending.finish(run.context());  // owned pairs overlapped the halo exchange
    const auto add = KOKKOS_LAMBDA(int i) {
      auto force = sums.access();
      for_each_pair(m, i, kind, [&](int j, const double* d, double r2, double r6) {
        const double f = 48 * r6 * (r6 - 0.5) * r2;
        for (int c = 0; c < 3; ++c) force(i, c) += f * d[c], force(j, c) -= f * d[c];
      });
    };
    for_each("forces", m.atoms.extent_int(0), add);
  }
  halo.contribute(run.context(), m.force, sums);
}
}  // namespace md
