#pragma once

// The stiffness matrix of linear elements, applied without ever being formed.

#include "domain.hpp"

namespace fem {

/// An element's matrix is symmetric and its rows sum to 0, so six numbers hold it: each pair of
/// corners exchanges a flow in proportion to their difference.
inline void multiply_in_place(const Matrix<double>& corners, const Matrix<double>& couplings) {
  for_each(
      "elements", corners.extent_int(0), KOKKOS_LAMBDA(int c) {
        double* const u = &corners(c, 0);
        const double* const k = &couplings(c, 0);
        const double flow[] = {k[0] * (u[1] - u[0]), k[1] * (u[2] - u[0]), k[2] * (u[3] - u[0]),
                               k[3] * (u[2] - u[1]), k[4] * (u[3] - u[1]), k[5] * (u[3] - u[2])};
        u[0] = flow[0] + flow[1] + flow[2];
        u[1] = -flow[0] + flow[3] + flow[4];
        u[2] = -flow[1] - flow[3] + flow[5];
        u[3] = -flow[2] - flow[4] - flow[5];
      });
}

class Laplacian {
 public:
  Laplacian(const Domain& on, const Mesh& mesh)
      : domain(on), corners_(new_matrix<double>("the corners", std::ssize(domain.cells), 4)) {
    Run& run = domain.run;
    std::vector<std::array<double, 6>> couplings;
    std::vector<std::array<double, 4>> diagonals;
    std::vector<std::array<double, 4>> masses;
    for (const Cell& cell : domain.cells) {
      const Element e(mesh, cell);
      couplings.push_back({e.stiffness(0, 1), e.stiffness(0, 2), e.stiffness(0, 3),
                           e.stiffness(1, 2), e.stiffness(1, 3), e.stiffness(2, 3)});
      diagonals.push_back(
          {e.stiffness(0, 0), e.stiffness(1, 1), e.stiffness(2, 2), e.stiffness(3, 3)});
      masses.push_back({e.volume / 4, e.volume / 4, e.volume / 4, e.volume / 4});
    }
    couplings_ = to_matrix<double>(run, tensor_of(couplings));
    diagonal = domain.new_field();
    lumped_mass = domain.new_field();
    domain.assemble(diagonal, to_matrix<double>(run, tensor_of(diagonals)), true);
    domain.assemble(lumped_mass, to_matrix<double>(run, tensor_of(masses)), true);
  }

  /// out = K in. At points that belong to no cell, `out` is left unchanged.
  void apply(const Field& out, const Field& in) const {
    domain.run.timed("gather", [&] { domain.gather(corners_, in); });
    domain.run.timed("elements", [&] { multiply_in_place(corners_, couplings_); });
    domain.run.timed("assemble", [&] { domain.assemble(out, corners_, false); });
  }

  const Domain& domain;
  Field diagonal;
  Field lumped_mass;

 private:
  Matrix<double> corners_;
  Matrix<double> couplings_;
};

}  // namespace fem
