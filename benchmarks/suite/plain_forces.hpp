#pragma once

// Takes the place of apps/md/forces.hpp in strew_plain_md. It is what one would write without
// strew: a register for each atom's own force, a ScatterView, packing and MPI_Sendrecv.

#include <Kokkos_ScatterView.hpp>
#include <numeric>
#include <strew/accumulator.hpp>

#include "domain.hpp"

namespace md {

/// The exported rows by rank, and how many go to and come from each.
struct Exports {
  Exports(const Domain& m, int ranks)
      : sent(static_cast<std::size_t>(ranks)), received(sent), rows(m.rows.size()) {
    for (std::size_t k = 0; k < rows.size(); ++k) ++sent.data()[m.ranks(k)];
    MPI_Alltoall(sent.data(), 1, MPI_INT, received.data(), 1, MPI_INT, MPI_COMM_WORLD);
    std::vector<int> next(sent.size());
    std::exclusive_scan(sent.begin(), sent.end(), next.begin(), 0);
    for (std::size_t k = 0; k < rows.size(); ++k)
      rows.data()[next.data()[m.ranks(k)]++] = m.rows(k);
  }

  std::vector<int> sent;
  std::vector<int> received;
  std::vector<int> rows;
  Matrix<double> buffer{"buffer", rows.size(), 3};
};

struct Sums {
  Sums() = default;
  Sums(strew::Context& /*context*/, const Matrix<double>& force,
       const strew::AccumulatorOptions& /*options*/)
      : view(force) {}

  Kokkos::Experimental::ScatterView<double**, Kokkos::LayoutRight> view;
  std::optional<Exports> exports;
};

inline void swap_rows(const double* from, const std::vector<int>& sent, double* to,
                      const std::vector<int>& received) {
  int self = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &self);
  const auto ranks = static_cast<int>(sent.size());
  const auto start = [](const std::vector<int>& counts, int rank) {
    return 3 * std::accumulate(counts.begin(), counts.begin() + rank, std::int64_t{0});
  };
  for (int turn = 1; turn < ranks; ++turn) {
    const int next = (self + turn) % ranks;
    const int previous = (self + ranks - turn) % ranks;
    MPI_Sendrecv(from + start(sent, next), 3 * sent.data()[next], MPI_DOUBLE, next, 0,
                 to + start(received, previous), 3 * received.data()[previous], MPI_DOUBLE,
                 previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

inline void add_forces(Run& run, const Domain& m, const DistributedPlan& /*halo*/, Sums& sums) {
  const int ranks = run.ranks();
  if (ranks > 1 && !sums.exports) sums.exports.emplace(m, ranks);
  if (const std::optional<Exports>& exports = sums.exports) {
    for_each("pack", std::ssize(exports->rows), [&](int k) {
      for (int c = 0; c < 3; ++c) exports->buffer(k, c) = m.x(exports->rows.data()[k], c);
    });
    swap_rows(exports->buffer.data(), exports->sent, m.ghost_x.data(), exports->received);
  }

  const int own = m.atoms.extent_int(0);
  sums.view.reset();
  for_each("forces", own, [m, view = sums.view](int i) {
    auto force = view.access();
    double total[3]{};
    for (int kind = 0; kind < 2; ++kind) {
      for_each_pair(m, i, kind, [&](int j, const double* d, double r2, double r6) {
        const double f = 48 * r6 * (r6 - 0.5) * r2;
        for (int c = 0; c < 3; ++c) total[c] += f * d[c], force(j, c) -= f * d[c];
      });
    }
    for (int c = 0; c < 3; ++c) force(i, c) += total[c];
  });
  sums.view.contribute_into(m.force);

  if (const std::optional<Exports>& exports = sums.exports) {
    double* const of_ghosts = m.force.data() + 3L * own;
    swap_rows(of_ghosts, exports->received, exports->buffer.data(), exports->sent);
    std::fill_n(of_ghosts, m.ghost_x.size(), 0.0);
    for (std::size_t k = 0; k < exports->rows.size(); ++k) {
      for (int c = 0; c < 3; ++c) m.force(exports->rows[k], c) += exports->buffer(k, c);
    }
  }
}

}  // namespace md
