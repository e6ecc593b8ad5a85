// Poisson's equation, -laplace(u) = f with u given on the surface, by linear finite elements and
// conjugate gradients. One plan gathers and assembles in every iteration.

#include <KokkosBlas1_axpby.hpp>
#include <KokkosBlas1_mult.hpp>

#include <strew/app.hpp>
#include "assembled.hpp"

namespace fem {

struct Settings {
  Input points{};
  Input cells{};
  Input source{};
  Input boundary{};
  int index_base = 0;
  int divisions = 20;
  int steps = 10'000;
  double tolerance = 1e-10;
  strew::Order order = strew::Order::fixed;
};

/// Jacobi's preconditioner. Its zeros keep the values on the surface as they are.
Field inverse_diagonal(Run& run, const Laplacian& laplacian, const Surface& surface) {
  const auto diagonal = on_host(laplacian.diagonal);
  const std::vector<bool> is_inside = part_of(surface.is_inside, laplacian.domain.points);
  std::vector<double> inverse(diagonal.size());
  for (std::size_t i = 0; i < inverse.size(); ++i) inverse[i] = is_inside[i] ? 1 / diagonal(i) : 0;
  return to_vector<double>(run, tensor_of(inverse));
}

/// Conjugate gradients, which update `u` at the interior points. Returns the preconditioned norm of
/// the residual at the start and after each iteration, relative to the first. Only a solve that
/// `is_resumable` is checkpointed.
std::vector<double> solve(Run& run, const Laplacian& laplacian, const Field& jacobi,
                          const Field& load, const Field& u, int steps, double tolerance,
                          bool is_resumable) {
  const Domain& domain = laplacian.domain;
  const Field r = domain.new_field();
  const Field z = domain.new_field();
  const Field p = domain.new_field();
  const Field q = domain.new_field();
  laplacian.apply(r, u);
  KokkosBlas::axpby(1.0, load, -1.0, r);
  KokkosBlas::mult(0.0, p, 1.0, jacobi, r);
  const double first = domain.dot(r, p);
  double rz = first;
  std::vector<double> residuals{first == 0 ? 0.0 : 1.0};
  const StateFunction state = [&](State& variables) {
    variables.keep("solution", u, Rows::share);
    variables.keep("r", r, Rows::share);
    variables.keep("p", p, Rows::share);
    variables.keep("rz", rz);
    variables.keep("residual", residuals);
  };
  run.steps("iteration", first == 0 ? 0 : steps, is_resumable ? state : nullptr,
            [&](std::int64_t /*step*/) {
              laplacian.apply(q, p);
              run.timed("vectors", [&] {
                const double length = rz / domain.dot(p, q);
                KokkosBlas::axpy(length, p, u);
                KokkosBlas::axpy(-length, q, r);
                KokkosBlas::mult(0.0, z, 1.0, jacobi, r);
                const double last = std::exchange(rz, domain.dot(r, z));
                KokkosBlas::axpby(1.0, z, rz / last, p);
              });
              return residuals.emplace_back(std::sqrt(rz / first)) > tolerance;
            });
  return residuals;
}

/// |a - b| / |b|. It overwrites `a`.
double distance(const Domain& domain, const Field& a, const Field& b) {
  KokkosBlas::axpy(-1.0, b, a);
  return std::sqrt(domain.dot(a, a) / domain.dot(b, b));
}

void check_operator(Run& run, const Mesh& mesh, const Laplacian& laplacian) {
  const Domain& domain = laplacian.domain;
  std::vector<double> noise(mesh.points.size());
  for (std::size_t i = 0; i < noise.size(); ++i) noise[i] = Random{0}.centred(static_cast<int>(i));
  const Field matrix_free = domain.new_field();
  const Field assembled = domain.new_field();
  laplacian.apply(matrix_free, domain.field_of(noise));
  apply_assembled(domain, mesh, assembled, to_vector<double>(run, tensor_of(noise)));
  run.check_at_most(distance(domain, matrix_free, assembled), 1e-12,
                    "the operator agrees with an assembled matrix");
}

void check_linear_field(Run& run, const Mesh& mesh, const Surface& surface,
                        const Laplacian& laplacian, const Field& jacobi) {
  const Domain& domain = laplacian.domain;
  const Point& origin = mesh.point(mesh.cells[0][0]);
  std::vector<double> linear(mesh.points.size());
  std::vector<double> on_surface(mesh.points.size());
  for (const Cell& cell : mesh.cells) {
    for (const int node : cell) {
      const Point& p = mesh.point(node);
      const auto i = static_cast<std::size_t>(node);
      linear[i] = (p[0] - origin[0]) + 2 * (p[1] - origin[1]) - 3 * (p[2] - origin[2]);
      on_surface[i] = surface.is_inside[i] ? 0 : linear[i];
    }
  }
  const Field u = domain.field_of(on_surface);
  solve(run, laplacian, jacobi, domain.new_field(), u, Settings{}.steps, 1e-12, false);
  run.check_at_most(distance(domain, u, domain.field_of(linear)), 1e-8,
                    "a linear field is reproduced");
}

void simulate(Run& run, const Settings& s) {
  const Mesh mesh = s.points ? read_mesh(s.points, s.cells, s.index_base) : unit_cube(s.divisions);
  const auto read_field = [&](const Input& input, double otherwise) {
    if (!input) return std::vector(mesh.points.size(), otherwise);
    const strew::ConstTensor read = input.read(strew::DType::float64, {std::ssize(mesh.points)});
    const auto* const values = static_cast<const double*>(read.data());
    return std::vector(values, values + read.size());
  };
  const Domain domain(run, mesh, s.order);
  const Field source = domain.field_of(read_field(s.source, 1));
  const Field u = domain.field_of(read_field(s.boundary, 0));
  const Surface surface = surface_of(mesh);
  const auto inside = std::count(surface.is_inside.begin(), surface.is_inside.end(), true);
  if (inside == 0)
    s.cells.reject("no point is inside the surface; do the cells share their points?");
  run.say(
      text(mesh.cells.size(), " tetrahedra, ", mesh.points.size(), " points, ", inside, " inside"));

  const Laplacian laplacian(domain, mesh);
  const Field jacobi = inverse_diagonal(run, laplacian, surface);
  run.check_at_most(std::abs(domain.total(laplacian.lumped_mass) / surface.volume - 1), 1e-10,
                    text("the lumped masses sum to the volume, ", surface.volume));
  check_operator(run, mesh, laplacian);
  check_linear_field(run, mesh, surface, laplacian, jacobi);

  const Field load = domain.new_field();
  KokkosBlas::mult(0.0, load, 1.0, laplacian.lumped_mass, source);
  const std::vector<double> residuals =
      solve(run, laplacian, jacobi, load, u, s.steps, s.tolerance, true);
  run.check_at_most(residuals.back(), s.tolerance,
                    text("the residual is small after ", residuals.size() - 1, " iterations"));
  run.say(text("the solution's highest value is ", domain.highest(u)));
  run.save("points", tensor_of(mesh.points));
  run.save("cells", tensor_of(mesh.cells));
  run.save("solution", u, Rows::share);
  run.save("lumped_mass", laplacian.lumped_mass, Rows::share);
  run.save("residual", tensor_of(residuals));
}

}  // namespace fem

int main(int argc, char** argv) {
  using namespace fem;
  Settings s;
  constexpr int most = 1 << 30;
  Program program("strew-fem", "Solves Poisson's equation on a mesh of tetrahedra, matrix-free.");
  program.parameter("points", s.points, "Three coordinates for each; by default a unit cube");
  program.parameter("cells", s.cells, "The four points of each tetrahedron");
  program.parameter("source", s.source, "f at each point; by default 1");
  program.parameter("boundary", s.boundary, "u at each point, kept on the surface; by default 0");
  program.parameter("index-base", s.index_base, "The number of the first point", {0, 1});
  program.parameter("divisions", s.divisions, "Along each edge of the unit cube", {2, 700});
  program.parameter("steps", s.steps, "The most iterations", {1, most});
  program.parameter("tolerance", s.tolerance, "Stop when the residual has fallen by this factor",
                    positive);
  program.parameter("order", s.order, "Of the sums; with exact, mpirun may split the mesh");
  program.uses_mpi_if([&] { return s.order == strew::Order::exact; }, "--order exact");
  program.needs("points", "cells");
  program.needs("cells", "points");
  program.excludes("points", "divisions");
  program.draws(MeshKind::tetrahedra);
  program.may_change("steps");
  return program.main(argc, argv, [&](Run& run) { simulate(run, s); });
}
