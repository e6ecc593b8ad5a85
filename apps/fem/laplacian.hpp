#pragma once

// The stiffness matrix of linear elements, applied without ever being formed.

#include <strew/app.hpp>
#include "mesh.hpp"

namespace fem {

using namespace strew::app;
using Field = Vector<double>;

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
  Laplacian(Run& run, const Mesh& mesh)
      : run_(run),
        plan_(run.context(), to_matrix<int>(run, tensor_of(mesh.cells)), std::ssize(mesh.points)),
        corners_(new_matrix<double>("the corners", std::ssize(mesh.cells), 4)) {
    std::vector<std::array<double, 6>> couplings;
    std::vector<std::array<double, 4>> diagonals;
    std::vector<std::array<double, 4>> masses;
    for (const Cell& cell : mesh.cells) {
      const Element e(mesh, cell);
      couplings.push_back({e.stiffness(0, 1), e.stiffness(0, 2), e.stiffness(0, 3),
                           e.stiffness(1, 2), e.stiffness(1, 3), e.stiffness(2, 3)});
      diagonals.push_back(
          {e.stiffness(0, 0), e.stiffness(1, 1), e.stiffness(2, 2), e.stiffness(3, 3)});
      masses.push_back({e.volume / 4, e.volume / 4, e.volume / 4, e.volume / 4});
    }
    couplings_ = to_matrix<double>(run, tensor_of(couplings));
    diagonal = new_field();
    lumped_mass = new_field();
    plan_.reduce(run.context(), diagonal, to_matrix<double>(run, tensor_of(diagonals)));
    plan_.reduce(run.context(), lumped_mass, to_matrix<double>(run, tensor_of(masses)));
  }

  [[nodiscard]] Field new_field() const { return new_vector<double>("a field", plan_.extent()); }

  /// out = K in. At points that belong to no cell, `out` is left unchanged.
  void apply(const Field& out, const Field& in) const {
    strew::Context& ctx = run_.context();
    run_.timed("gather", [&] { plan_.gather(ctx, corners_, in); });
    run_.timed("elements", [&] { multiply_in_place(corners_, couplings_); });
    run_.timed("assemble", [&] { plan_.reduce(ctx, out, corners_, {.include_self = false}); });
  }

  Field diagonal;
  Field lumped_mass;

 private:
  Run& run_;
  strew::Plan plan_;
  Matrix<double> corners_;
  Matrix<double> couplings_;
};

}  // namespace fem
